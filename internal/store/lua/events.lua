-- Writing expiry events. One stream entry holds fields of one hash:
--
--   hash, time of removal, number of events, size in bytes,
--   then name and deadline of each field,
--   then, where values are kept, '' and the value of each field.
--
-- Redis takes longer over an element than over deleting a field. So with no
-- values, and no newline in a name, there is one pair: all the names, a line
-- each, and their deadlines likewise, or the one that they share.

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

function in_pairs(names, deadlines, values)
  local elements, count = {}, #names
  for i = 1, count do elements[2 * i - 1], elements[2 * i] = names[i], deadlines[i] or deadlines[1] end
  for i = 1, values and count or 0 do elements[2 * (count + i) - 1], elements[2 * (count + i)] = '', values[i] end
  return elements
end

-- values is false unless they are kept.
function record(key, names, deadlines, values)
  local entries, joined = recorded.entries, table.concat(names)
  entries[#entries + 1], entries[#entries + 2] = #names, time_of(deadlines[1])
  spend(0, #joined)
  if not RECORD_EVENTS then return end
  local bytes = #key + #joined
  for i = 1, values and #values or 0 do bytes = bytes + #values[i] end
  local elements = (values or string.find(joined, '\n', 1, true)) and in_pairs(names, deadlines, values)
    or {table.concat(names, '\n'), table.concat(deadlines, '\n')}
  append(OUTBOX or LOG, key, digits(now), digits(#names), digits(bytes), unpack(elements))
end

-- Retention counts events and bytes, which a stream does not.
function count_into_log() -- rare
  redis.call('HINCRBY', LOG_STATE, 'events', recorded.events)
  redis.call('HINCRBY', LOG_STATE, 'bytes', recorded.bytes)
end

-- Ends every call that may have changed a hash.
function publish()
  write_index()
  if recorded.events == 0 then return end
  if not OUTBOX then return count_into_log() end
  redis.call('ZADD', INDEX, '0', OUTBOX)
  wake_at(now)
end
