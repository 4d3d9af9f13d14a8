-- Reading and trimming the event log. All of it is safe to run twice.
-- A position in the log is an entry's id and a place in that entry: "ms-seq-place".

-- Iterates over the ids and entries of a stream, from a bound of XRANGE on.
function entries_from(stream, bound)
  local batch, at, size, bytes = {}, 0, 1, 0
  return function()
    if at == #batch then
      if at > 0 then
        if at < size then return nil end
        bound, size = '(' .. batch[at][1], next_batch_size(size, bytes)
      end
      batch, at, bytes = redis.call('XRANGE', stream, bound, '+', 'COUNT', size), 0, 0
      if #batch == 0 then return nil end
    end
    at = at + 1
    local entry = batch[at][2]
    bytes = bytes + entry[4] + 64 * entry[3]
    return batch[at][1], entry
  end
end

-- Entries from a bound on, until they hold the wanted number of events.
function take_entries(stream, bound, wanted)
  local taken = {}
  for id, entry in entries_from(stream, bound) do
    table.insert(taken, {id, entry})
    wanted = wanted - entry[3]
    spend(0, entry[4])
    if wanted <= 0 or exhausted() then break end
  end
  return taken
end

function split_id(id)
  local ms, sequence = string.match(id, '^(%d+)-(%d+)$')
  return ms + 0, sequence + 0
end

function trim_through(stream, id)
  local ms, sequence = split_id(id)
  redis.call('XTRIM', stream, 'MINID', digits(ms) .. '-' .. digits(sequence + 1))
end

function trimmed_position()
  return redis.call('HGET', LOG_STATE, 'trimmed') or '0-0-0'
end

-- ARGV: the XRANGE bound to start at, the number of events wanted.
-- Reply: the position of the last trimmed event, and the entries.
function read_log()
  return {trimmed_position(), take_entries(LOG, ARGV[1], ARGV[2] + 0)}
end

-- Reply: the position of the newest event.
function log_head()
  local newest = redis.call('XREVRANGE', LOG, '+', '-', 'COUNT', '1')[1]
  return newest and newest[1] .. '-' .. newest[2][3] or trimmed_position()
end

-- ARGV: the most milliseconds, events and bytes to keep; 0 is no limit.
-- Reply: 1 if the budget ran out first.
function trim_log()
  local max_age, max_events, max_bytes = ARGV[1] + 0, ARGV[2] + 0, ARGV[3] + 0
  local state = redis.call('HMGET', LOG_STATE, 'events', 'bytes')
  local events, bytes = (state[1] or 0) + 0, (state[2] or 0) + 0
  local last_id, last_count
  for id, entry in entries_from(LOG, '-') do
    local too_old = max_age > 0 and split_id(id) < now - max_age
    if not (too_old or (max_events > 0 and events > max_events) or (max_bytes > 0 and bytes > max_bytes)) then
      break
    end
    last_id, last_count, events, bytes = id, entry[3], events - entry[3], bytes - entry[4]
    -- Dropping an event costs far less than expiring one.
    spend(1 + entry[3] / 5, entry[4])
    if exhausted() then break end
  end
  if not last_id then return 0 end
  -- The stream stays, even when empty: a new one could use an id again.
  trim_through(LOG, last_id)
  if redis.call('XLEN', LOG) == 0 then events, bytes = 0, 0 end
  redis.call('HSET', LOG_STATE, 'trimmed', last_id .. '-' .. last_count, 'events', events, 'bytes', bytes)
  return exhausted() and 1 or 0
end
