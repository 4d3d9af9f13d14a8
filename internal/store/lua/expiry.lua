-- Removing fields that are due, and the deadlines of a hash that is gone.
--
-- A hash is {key, deadlines = the name of its sorted set, type = what TYPE
-- said when it was opened}, plus the notes that close reads.

function forget(hash, names)
  redis.call('ZREM', hash.deadlines, unpack(names))
  delete_markers(hash.key, names)
  hash.stale = true
end

-- Removes the fields of due (name, deadline, name, ...) and records their
-- events. A field that another client has deleted gets none. Stops early if
-- the values are too large for one call, and returns how many it handled.
function expire(hash, due)
  local with_values = not hash.lapsed and keeps_values(hash.key)
  local entry, names, values = {hash.key, '', '', ''}, {}, {}
  local size, handled, bytes = 4, 0, #hash.key
  repeat
    handled = handled + 1
    local name = due[2 * handled - 1]
    names[handled] = name
    local value = with_values and redis.call('HGET', hash.key, name)
    if hash.lapsed or redis.call('HDEL', hash.key, name) == 1 then
      entry[size + 1], entry[size + 2] = name, due[2 * handled]
      size, bytes = size + 2, bytes + #name
      if value then
        table.insert(values, value)
        bytes = bytes + #value
      end
    end
  until 2 * handled == #due or bytes >= budget.bytes
  spend(handled, bytes)
  forget(hash, names)
  if size > 4 then record(entry, values, bytes) end
  return handled
end

-- Expires what was due by the cutoff, as far as the budget goes. Returns
-- whether that was all.
function drain(hash, cutoff)
  cutoff = digits(cutoff or now)
  repeat
    local limit = step_size()
    local due = redis.call('ZRANGE', hash.deadlines, '-inf', cutoff, 'BYSCORE', 'LIMIT', '0', limit, 'WITHSCORES')
    if #due == 0 then return true end
    if expire(hash, due) == #due / 2 and #due / 2 < limit then return true end
  until exhausted()
  return false
end

-- Drops all deadlines of a hash, with no events. Deleting a million markers
-- takes seconds, so a large set is renamed and left to the reaper.
function retire(hash)
  local count = MARKERS and redis.call('ZCARD', hash.deadlines) or 0
  if count > STEP then
    local serial, retired = now_us
    repeat
      serial = serial + 1
      retired = RETIRED .. digits(serial) .. ':' .. hash.key
    until redis.call('RENAMENX', hash.deadlines, retired) == 1
    redis.call('ZADD', INDEX, digits(now), retired)
    wake_at(now)
  else
    if count > 0 then delete_markers(hash.key, redis.call('ZRANGE', hash.deadlines, '0', '-1')) end
    redis.call('UNLINK', hash.deadlines)
    spend(count, 0)
  end
  unindex(hash.key)
  hash.stale, hash.soonest = nil, nil
end

-- Clears up after a hash that is gone. If it went by its own TTL, fields that
-- were due before that still get their events. Returns whether it finished.
function bury(hash)
  local own = redis.call('HGET', HASH_DEADLINES, hash.key)
  if own and is_due(own) then
    hash.lapsed = true
    if not drain(hash, own + 0) then return false end
    hash.lapsed = nil
  end
  retire(hash)
  return true
end

-- Returns the hash, and whether it is ready for use. If not, the call ran out
-- of budget while it cleared up after an earlier hash of that name.
function open(key)
  local hash = {key = key, deadlines = DEADLINES .. key, type = redis.call('TYPE', key).ok}
  return hash, hash.type == 'hash' or redis.call('EXISTS', hash.deadlines) == 0 or bury(hash)
end

-- Deletes a hash that has nothing due.
function discard(hash)
  redis.call('UNLINK', hash.key)
  retire(hash)
  hash.type = 'none'
end

-- Comes before a write that may add a field. A hash whose fields are all due is
-- gone, and its own TTL must not take the new field along. Returns whether it
-- finished.
function drain_if_expiring(hash)
  return hash.type ~= 'hash' or redis.call('PTTL', hash.key) < 0 or drain(hash)
end

-- The number of live fields, or nil if more is due than this call can expire.
function live_count(hash)
  return drain(hash) and redis.call('HLEN', hash.key) or nil
end
