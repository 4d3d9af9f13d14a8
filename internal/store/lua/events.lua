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

function append(stream, entry)
  redis.call('XADD', stream, '*', unpack(entry))
  recorded.events = recorded.events + entry[3]
  recorded.bytes = recorded.bytes + entry[4]
end

-- Completes the head of an entry that holds its fields, and appends it.
function record(entry, values, bytes)
  local count = (#entry - 4) / 2
  table.insert(recorded.entries, count)
  table.insert(recorded.entries, entry[6] + 0)
  if not RECORD_EVENTS then return end
  for _, value in ipairs(values) do
    table.insert(entry, '')
    table.insert(entry, value)
  end
  entry[2], entry[3], entry[4] = digits(now), count, bytes
  append(OUTBOX or LOG, entry)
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
