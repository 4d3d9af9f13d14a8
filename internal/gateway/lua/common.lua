-- What the gateway's commands share. Each command_ function is the whole of a
-- script that answers in the shape of the Redis command that it stands for.
-- KEYS starts with the command's keys; ARGV[1] is its name, where that matters.

WRONG_TYPE = {err = 'WRONGTYPE Operation against a key holding the wrong kind of value'}

function failed(reply)
  return type(reply) == 'table' and reply.err
end

-- The gateway reads no replies, so it cannot ask again: work that a reply
-- depends on goes on past the budget.
function open_fully(key)
  while true do
    local hash, ready = open(key)
    if ready then return hash end
    renew_budget()
  end
end

function drain_fully(hash)
  while hash.type == 'hash' and not drain(hash) do renew_budget() end
end

-- Answers with what act makes of the hash of KEYS[1].
function with_hash(act, grows)
  local refusal = grows and probe_memory()
  if refusal then return {err = refusal} end
  local hash = open_fully(KEYS[1])
  while grows and not drain_if_expiring(hash) do renew_budget() end
  local reply = WRONG_TYPE
  if hash.type == 'hash' or hash.type == 'none' then reply = act(hash) end
  close(hash)
  publish()
  return reply
end

-- Runs the command itself, which ARGV holds without its key.
function pass_on(key)
  return redis.pcall(ARGV[1], key, unpack(ARGV, 2))
end

-- A script cannot ask which database it is in, but MOVE refuses only its own.
-- Also returns MOVE's error, if it failed for another reason.
function is_in_database(number)
  local reply = redis.pcall('MOVE', ABSENT, number)
  if not failed(reply) then return false end
  if string.find(reply.err, 'same', 1, true) then return true end
  return false, reply
end

-- No reaper serves the other databases.
function refuse_other_database()
  local served, failure = is_in_database(DATABASE)
  if served then return nil end
  return failure or {err = 'ERR field TTLs work only in database ' .. DATABASE .. ', which hfexpire serves'}
end

function refuse_too_far(deadline)
  return too_far(deadline) and {err = "ERR invalid expire time in '" .. ARGV[1] .. "' command"}
end

-- An error found by the gateway. It goes through Redis to keep its place among the replies.
function command_fail()
  return {err = ARGV[1]}
end
