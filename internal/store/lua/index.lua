-- The index scores each hash by the time at which the reaper must next visit it.

-- The soonest visit that this call has asked for; the caller's reaper is told.
wake = false

function wake_at(time)
  if not wake or time < wake then wake = time end
end

-- The soonest deadline of a hash's fields, if any, and its text.
function soonest_of(hash)
  local text = redis.call('ZRANGE', hash.deadlines, '0', '0', 'WITHSCORES')[2]
  return text and time_of(text), text
end

-- The deadline of a whole key. Redis 6.2 has no PEXPIRETIME, and PTTL gives
-- the exact deadline only if the clock did not tick while it was read.
function key_deadline(key)
  if redis.call('PTTL', key) < 0 then return nil end
  local time, ttl
  repeat
    time, ttl = math.floor(read_clock() / 1000), redis.call('PTTL', key)
  until math.floor(read_clock() / 1000) == time
  if ttl > 0 then return time + ttl end
  -- It has passed during this call, and PTTL does not tell when.
  return math.max(now, math.min(time, (redis.call('HGET', HASH_DEADLINES, key) or time) + 0))
end

function own_deadline(hash)
  return hash.type == 'hash' and not hash.permanent and key_deadline(hash.key) or nil
end

-- Scores and hashes that reindex has still to write: one command for many costs
-- far less. A call's first is written at once, so that a damaged index fails the
-- operation that needs it and not the whole call.
unwritten = false

-- Comes before another change to the score of the same hash, and in publish.
function write_index()
  if not (unwritten and unwritten[1]) then return end
  redis.call('ZADD', INDEX, unpack(unwritten))
  unwritten = {}
end

function unindex(key) -- rare
  write_index()
  redis.call('ZREM', INDEX, key)
  redis.call('HDEL', HASH_DEADLINES, key)
end

function reindex(hash)
  local visit, score = soonest_of(hash)
  if not visit then return unindex(hash.key) end
  if hash.type == 'hash' and not hash.permanent then
    local own = key_deadline(hash.key)
    if own then
      -- Kept because Redis forgets it with the hash; see bury.
      redis.call('HSET', HASH_DEADLINES, hash.key, digits(own))
      if own < visit then visit, score = own, digits(own) end
    else
      -- It may have gone with its last field, and been written anew.
      redis.call('HDEL', HASH_DEADLINES, hash.key)
    end
  end
  if unwritten then
    local size = #unwritten
    unwritten[size + 1], unwritten[size + 2] = score, hash.key
    if size >= STEP then write_index() end
  else
    redis.call('ZADD', INDEX, score, hash.key)
    unwritten = {}
  end
  wake_at(visit)
end

-- Brings the index up to date, once, after any number of changes to a hash.
-- hash.stale says that a deadline was removed or moved, and hash.soonest is
-- the soonest that was added.
function close(hash)
  if hash.stale then return reindex(hash) end
  if not hash.soonest then return end
  wake_at(hash.soonest)
  write_index()
  local newly_indexed = redis.call('ZADD', INDEX, 'LT', digits(hash.soonest), hash.key) == 1
  if newly_indexed and own_deadline(hash) then reindex(hash) end
end
