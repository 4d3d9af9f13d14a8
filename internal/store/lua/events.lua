-- Writing expiry events. One stream entry holds fields of one hash:
--
--   hash, time of removal, number of events, size in bytes,
--   then name and deadline of each field,
--   then, where values are kept, '' and the value of each field.

-- What this call has appended, and for each entry its number of events and
-- the deadline of its first.
recorded = {events = 0, bytes = 0, entries = {}}

function keeps_values(key)
  for _, prefix in ipairs(VALUE_PREFIXES) do
    if string.sub(key, 1, #prefix) == prefix then return true end
  end
  return false
end

function append(stream, key, removed_at, count, bytes, ...)
  redis.call('XADD', stream, '*', key, removed_at, count, bytes, ...)
  recorded.events = recorded.events + count
  recorded.bytes = recorded.bytes + bytes
end

-- expired is name, deadline, name, ... and values, if they are kept, maps those names.
function record(key, expired, values, bytes)
  local count = #expired / 2
  table.insert(recorded.entries, count)
  table.insert(recorded.entries, expired[2] + 0)
  if not RECORD_EVENTS then return end
  for i = 1, values and count or 0 do
    table.insert(expired, '')
    table.insert(expired, values[expired[2 * i - 1]])
  end
  append(OUTBOX or LOG, key, digits(now), count, bytes, unpack(expired))
end

-- Retention counts events and bytes, which a stream does not.
function count_into_log()
  redis.call('HINCRBY', LOG_STATE, 'events', recorded.events)
  redis.call('HINCRBY', LOG_STATE, 'bytes', recorded.bytes)
end

-- Ends every call that may have recorded events.
function publish()
  if recorded.events == 0 then return end
  if not OUTBOX then return count_into_log() end
  redis.call('ZADD', INDEX, '0', OUTBOX)
  wake_at(now)
end
