-- One field and its deadline.
--
-- A field is {name, live, value, deadline}. Its deadline is the sooner of
-- score (ours) and native (one that another client set with HEXPIRE).

HAS_NATIVE_TTLS = (redis.REDIS_VERSION_NUM or 0) >= 0x070400 or (redis.VALKEY_VERSION_NUM or 0) >= 0x090000

function read_deadline(key, field)
  field.deadline = field.score
  if not HAS_NATIVE_TTLS then return end
  local native = redis.call('HPEXPIRETIME', key, 'FIELDS', '1', field.name)[1]
  if native < 0 then return end
  field.native = math.min(native, MAX_DEADLINE)
  field.deadline = math.min(field.native, field.score or field.native)
end

-- Expires the field if it is due, and else returns its score, if it has one.
-- That says nothing yet about whether the field exists.
function settle(hash, name)
  local text = hash.type == 'hash' and redis.call('ZSCORE', hash.deadlines, name)
  if not text then return nil end
  local score = time_of(text)
  if not is_due(score) then return score end
  expire(hash, {name}, {text})
end

function find(hash, name, with_value)
  local field = {name = name, score = settle(hash, name), live = nil, value = nil, deadline = nil}
  if hash.type ~= 'hash' then return field end
  if with_value then
    field.value = redis.call('HGET', hash.key, name)
    field.live = field.value ~= false
    if field.live then spend(0, #field.value) end
  else
    field.live = redis.call('HEXISTS', hash.key, name) == 1
  end
  if field.live then
    read_deadline(hash.key, field)
  elseif field.score then
    -- Another client deleted the field; a new one must not inherit its deadline.
    forget(hash, {name})
    field.score = nil
  end
  return field
end

-- Gives an existing field a deadline, or none. One in the past expires it.
function schedule(hash, field, deadline)
  local name, old = field.name, field.score
  if field.native then redis.call('HPERSIST', hash.key, 'FIELDS', '1', name) end
  if deadline == old then return end
  if not deadline then return forget(hash, {name}) end
  local score = digits(deadline)
  if is_due(deadline) then return expire(hash, {name}, {score}) end
  redis.call('ZADD', hash.deadlines, score, name)
  set_marker(hash.key, name, score)
  if old then
    hash.stale = true
  elseif not hash.soonest or deadline < hash.soonest then
    hash.soonest = deadline
  end
end

-- Returns whether the field is new.
function put(hash, field, value, deadline)
  local created = redis.call('HSET', hash.key, field.name, value) == 1
  spend(0, #value)
  schedule(hash, field, deadline)
  return created
end

-- Each change is {field, value, deadline}. A hash goes with its last field and
-- takes its own TTL along, so all are written before any can expire.
function put_all(hash, changes)
  for _, change in ipairs(changes) do
    redis.call('HSET', hash.key, change.field.name, change.value)
    spend(0, #change.value)
  end
  for _, change in ipairs(changes) do schedule(hash, change.field, change.deadline) end
end

function remove(hash, field)
  redis.call('HDEL', hash.key, field.name)
  if field.score then forget(hash, {field.name}) end
end
