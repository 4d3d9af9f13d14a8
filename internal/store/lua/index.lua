-- The index scores each hash by the time at which the reaper must next visit it.

-- The soonest visit that this call has asked for; the caller's reaper is told.
wake = {}

function wake_at(time)
  if not wake.at or time < wake.at then wake.at = time end
end

-- The first member of a sorted set and its score.
function first_of(sorted_set)
  local first = redis.call('ZRANGE', sorted_set, '0', '0', 'WITHSCORES')
  return first[1], first[2] and time_of(first[2])
end

function own_deadline(hash)
  return hash.type == 'hash' and not hash.permanent and key_deadline(hash.key) or nil
end

function unindex(key)
  redis.call('ZREM', INDEX, key)
  redis.call('HDEL', HASH_DEADLINES, key)
end

function reindex(hash)
  local _, visit = first_of(hash.deadlines)
  if not visit then return unindex(hash.key) end
  local own = own_deadline(hash)
  if own then
    -- Kept because Redis forgets it with the hash; see bury.
    redis.call('HSET', HASH_DEADLINES, hash.key, digits(own))
    visit = math.min(visit, own)
  elseif hash.type == 'hash' and not hash.permanent then
    -- It may have gone with its last field, and been written anew.
    redis.call('HDEL', HASH_DEADLINES, hash.key)
  end
  redis.call('ZADD', INDEX, digits(visit), hash.key)
  wake_at(visit)
end

-- Brings the index up to date, once, after any number of changes to a hash.
-- hash.stale says that a deadline was removed or moved, and hash.soonest is
-- the soonest that was added.
function close(hash)
  if hash.stale then return reindex(hash) end
  if not hash.soonest then return end
  wake_at(hash.soonest)
  local newly_indexed = redis.call('ZADD', INDEX, 'LT', digits(hash.soonest), hash.key) == 1
  if newly_indexed and own_deadline(hash) then reindex(hash) end
end
