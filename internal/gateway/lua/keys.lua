-- Commands on whole keys, which may be hashes with deadlines.

-- Opens a key with nothing due in it, so that a hash of expired fields is gone.
function open_settled(key)
  local hash = open_fully(key)
  drain_fully(hash)
  close(hash)
  return hash
end

-- Follows a command that has answered 1, and so may have deleted a hash or changed its own TTL.
function follow_change(hash, expiry)
  local deadline = resolve(expiry)
  if deadline then
    follow_own_deadline(hash, deadline)
    close(hash)
  elseif ARGV[1] == 'del' or ARGV[1] == 'unlink' or ARGV[1] == 'persist' then
    unindex(hash.key)
    reindex(open_fully(hash.key))
  end
end

function on_key(key, expiry, ...)
  local hash = open_settled(key)
  local reply = redis.pcall(ARGV[1], key, ...)
  if reply == 1 and hash.type == 'hash' then follow_change(hash, expiry) end
  if type(reply) == 'number' and reply >= 2 ^ 53 then
    return {err = 'ERR the answer is 2^53 or more, which the hfexpire gateway cannot return exactly'}
  end
  return reply
end

function published(reply)
  publish()
  return reply
end

-- TYPE, DUMP, PERSIST, and the EXPIRE and TTL families.
-- ARGV: command, expiry, then the command's own arguments.
function command_key()
  return published(on_key(KEYS[1], unpack(ARGV, 2)))
end

-- DEL, UNLINK, EXISTS and TOUCH. ARGV: command, number of keys.
function command_count_keys()
  local count = 0
  for i = 1, ARGV[2] + 0 do
    local reply = on_key(KEYS[i])
    if failed(reply) then return published(reply) end
    count = count + reply
  end
  return published(count)
end

-- ARGV: the command without its key.
function command_restore()
  local hash = open_settled(KEYS[1])
  local reply = pass_on(hash.key)
  if not failed(reply) then retire(hash) end
  return published(reply)
end

-- MOVE, and COPY to another database. ARGV: the command without its key.
function command_leave_database()
  local hash = open_settled(KEYS[1])
  if redis.call('EXISTS', hash.deadlines) == 1 then
    return published({err = 'ERR this hash has field TTLs, which hfexpire cannot take to another database'})
  end
  return published(pass_on(hash.key))
end

function copy_deadlines(source, target)
  for first = 0, redis.call('ZCARD', source.deadlines) - 1, STEP do
    local deadlines = redis.call('ZRANGE', source.deadlines, first, first + STEP - 1, 'WITHSCORES')
    for i = 1, #deadlines, 2 do schedule(target, {name = deadlines[i]}, deadlines[i + 1] + 0) end
  end
  target.type = 'hash'
  close(target)
end

-- RENAME, RENAMENX and COPY. ARGV: the command without its source.
function command_carry()
  local source, target = open_settled(KEYS[1]), open_settled(KEYS[2])
  local reply = pass_on(source.key)
  if reply ~= 0 and not failed(reply) and source.key ~= target.key then
    retire(target)
    copy_deadlines(source, target)
    if ARGV[1] ~= 'copy' then retire(source) end
  end
  return published(reply)
end

-- COPY with options. Many clients name the database even if it is their own.
function command_copy()
  local database, replace
  for i = 3, #ARGV do
    local option = string.lower(ARGV[i])
    if option == 'db' then database = ARGV[i + 1] end
    replace = replace or option == 'replace'
  end
  if not database then return command_carry() end
  local refusal = probe_memory()
  if refusal then return {err = refusal} end
  local same, failure = is_in_database(database)
  if same then return command_carry() end
  if replace and database == digits(DATABASE) and not failure then
    return {err = 'ERR from another database, hfexpire cannot clear the field TTLs of the key to be replaced'}
  end
  return failure or command_leave_database()
end

function act_on_field(hash, field, expiry, conditions)
  if ARGV[1] == 'persist' then
    schedule(hash, field, nil)
    return field.deadline and 1 or 0
  end
  local deadline = resolve(expiry)
  if not deadline then return time_for(ARGV[1], field.deadline, 500) end
  for condition in string.gmatch(conditions, '%a+') do
    if not allows(condition, field.deadline, deadline) then return 0 end
  end
  return refuse_too_far(deadline) or schedule(hash, field, deadline) or 1
end

-- PERSIST and the EXPIRE and TTL families on a key that looks composite. Unless
-- it names a live field, the answer is that for the key itself: many ordinary
-- keys, such as Django's :1:name, look composite.
-- ARGV: command, hash, field, expiry, conditions, then the command's own arguments.
function command_composite()
  local key, hash_key, name = KEYS[1], ARGV[2], ARGV[3]
  local refusal = given(ARGV[4]) and probe_memory()
  open_settled(key)
  if redis.call('EXISTS', key) == 0 and redis.pcall('TYPE', hash_key).ok == 'hash' then
    local hash = open_fully(hash_key)
    local field = find(hash, name)
    local reply = field.live
      and (refusal and {err = refusal} or refuse_other_database() or act_on_field(hash, field, ARGV[4], ARGV[5]))
    close(hash)
    if reply then return published(reply) end
  end
  return published(on_key(key, ARGV[4], unpack(ARGV, 6)))
end
