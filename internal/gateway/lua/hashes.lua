-- The hash commands that every Redis has.

-- Reads of single fields only hide what is due. They write nothing, so their
-- key is in ARGV, where it needs no write permission.
function is_hidden(key, name)
  local score = redis.call('ZSCORE', DEADLINES .. key, name)
  return score and is_due(score)
end

-- HGET, HEXISTS and HSTRLEN. ARGV: command, key, field.
function command_read_field()
  local reply = redis.pcall(ARGV[1], ARGV[2], ARGV[3])
  if not reply or failed(reply) or not is_hidden(ARGV[2], ARGV[3]) then return reply end
  return type(reply) == 'number' and 0
end

-- ARGV: command, key, fields.
function command_hmget()
  local values = {}
  for i = 3, #ARGV do
    local value = redis.pcall('HGET', ARGV[2], ARGV[i])
    if failed(value) then return value end
    values[i - 2] = value and not is_hidden(ARGV[2], ARGV[i]) and value
  end
  return values
end

function read_whole(hash)
  drain_fully(hash)
  return pass_on(hash.key)
end

-- HLEN, HKEYS, HVALS, HSCAN, and in RESP2 HGETALL and HRANDFIELD.
function command_read_hash()
  return with_hash(read_whole)
end

-- HGETALL in RESP3.
function command_read_map()
  local reply, map = with_hash(read_whole), {}
  if failed(reply) then return reply end
  for i = 1, #reply, 2 do map[reply[i]] = reply[i + 1] end
  return {map = map}
end

-- HRANDFIELD WITHVALUES in RESP3.
function command_read_pairs()
  local reply, paired = with_hash(read_whole), {}
  if failed(reply) then return reply end
  for i = 1, #reply, 2 do table.insert(paired, {reply[i], reply[i + 1]}) end
  return paired
end

-- HSET and HMSET. ARGV: command, then fields and values.
function command_hset()
  return with_hash(function(hash)
    local scores, created = {}, 0
    for i = 2, #ARGV, 2 do scores[i] = settle(hash, ARGV[i]) end
    for i = 2, #ARGV, 2 do
      created = created + redis.call('HSET', hash.key, ARGV[i], ARGV[i + 1])
      if scores[i] then forget(hash, {ARGV[i]}) end
    end
    return ARGV[1] == 'hmset' and {ok = 'OK'} or created
  end, true)
end

-- HSETNX, HINCRBY and HINCRBYFLOAT, which keep a deadline. ARGV: command, field, operand.
function command_update_field()
  local outcome = with_hash(function(hash)
    find(hash, ARGV[2])
    local reply = pass_on(hash.key)
    -- Lua has rounded an integer this large, so it is returned as text.
    if type(reply) == 'number' and math.abs(reply) >= 2 ^ 53 then return redis.call('HGET', hash.key, ARGV[2]) end
    return reply
  end, true)
  -- Redis complains of a bad operand before a wrong type.
  return outcome == WRONG_TYPE and pass_on(KEYS[1]) or outcome
end

-- ARGV: command, fields.
function command_hdel()
  return with_hash(function(hash)
    local deleted = 0
    for i = 2, #ARGV do
      local field = find(hash, ARGV[i])
      if field.live then
        remove(hash, field)
        deleted = deleted + 1
      end
    end
    return deleted
  end)
end
