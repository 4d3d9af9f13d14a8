-- Removing fields that are due.

-- Drops deadlines, with their markers. "leading" says that they are the first
-- of their sorted set, which Redis removes faster by rank than by name.
function forget(hash, names, leading)
  if leading then
    redis.call('ZREMRANGEBYRANK', hash.deadlines, '0', #names - 1)
  else
    redis.call('ZREM', hash.deadlines, unpack(names))
  end
  delete_markers(hash.key, names)
  hash.stale = true
end

-- Deletes fields, and returns the set of those that did not exist.
function delete_fields(key, names)
  local missing = {}
  if #names < 8 or redis.call('HLEN', key) > 3 * #names then
    for _, name in ipairs(names) do
      if redis.call('HDEL', key, name) == 0 then missing[name] = true end
    end
    return missing
  end
  -- Much of the hash goes, so a list of its fields costs less than a call for each.
  local present, others = redis.call('HKEYS', key), false
  for i = 1, #names do missing[names[i]] = true end
  for i = 1, #present do
    if missing[present[i]] then missing[present[i]] = nil else others = true end
  end
  if others then redis.call('HDEL', key, unpack(names)) else redis.call('DEL', key) end
  return missing
end

-- Removes the fields of due (name, deadline, name, ...) and records their
-- events. A field that another client has deleted gets none. Stops early if
-- the values are too large for one call, and returns how many it handled.
function expire(hash, due, leading)
  local values = not hash.lapsed and keeps_values(hash.key) and {}
  local names, bytes = {}, #hash.key
  for i = 1, #due / 2 do
    local name = due[2 * i - 1]
    names[i], bytes = name, bytes + #name
    if values then
      values[name] = redis.call('HGET', hash.key, name)
      bytes = bytes + #(values[name] or '')
      if bytes >= budget.bytes then break end
    end
  end
  spend(#names, bytes)
  local missing = hash.lapsed and {} or delete_fields(hash.key, names)
  forget(hash, names, leading)

  local expired = due
  if next(missing) or #names < #due / 2 then
    expired = {}
    for i, name in ipairs(names) do
      if not missing[name] then expired[#expired + 1], expired[#expired + 2] = name, due[2 * i] end
    end
  end
  if #expired > 0 then record(hash.key, expired, values, bytes) end
  return #names
end

-- Expires what was due by the cutoff, in whole steps, until the budget is
-- spent. Returns whether that was all.
function drain(hash, cutoff)
  local step, last = budget.step, digits(cutoff or now)
  repeat
    local due = redis.call('ZRANGE', hash.deadlines, '-inf', last, 'BYSCORE', 'LIMIT', '0', step, 'WITHSCORES')
    local count = #due / 2
    if count == 0 or (expire(hash, due, true) == count and count < step) then return true end
  until exhausted()
  return false
end
