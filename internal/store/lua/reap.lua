-- One pass of the reaper over what the index says is due. Safe to run twice,
-- and on all replicas at once.
--
-- ARGV: about how many fields it may expire, a multiple of ten.
-- Reply: the report, whose wake time is that of the next pass; 1 if the outbox
-- has events to relay; and the error of a hash that had to be put off, if any.

function is_retired(member)
  return string.sub(member, 1, #RETIRED) == RETIRED
end

-- Deletes one step of the markers of a retired set.
function sweep(retired)
  local key = string.match(retired, '^%d+:(.*)$', #RETIRED + 1)
  local names = redis.call('ZRANGE', retired, '0', step_size() - 1)
  if #names == 0 then return redis.call('ZREM', INDEX, retired) end
  local unused = {}
  local renewed = redis.call('EXISTS', DEADLINES .. key) == 1 and redis.call('ZMSCORE', DEADLINES .. key, unpack(names))
  for i, name in ipairs(names) do
    if not (renewed and renewed[i]) then table.insert(unused, name) end
  end
  delete_markers(key, unused)
  redis.call('ZREMRANGEBYRANK', retired, '0', #names - 1)
  spend(#names, 0)
  -- To the back of what is due: fields must not wait for this.
  redis.call('ZADD', INDEX, digits(now), retired)
end

function reap_member(member)
  if is_retired(member) then return sweep(member) end
  local hash, ready = open(member)
  if ready and hash.type == 'hash' then drain(hash) end
  reindex(hash)
end

function reap()
  fields_left = ARGV[1] + 0
  drain_step = math.min(STEP, fields_left)
  -- Visiting a hash costs about as much as expiring ten fields.
  local due = redis.call('ZRANGE', INDEX, '-inf', digits(now), 'BYSCORE', 'LIMIT', '0', fields_left / 10)
  if #due > 0 then pass_memory_limit() end
  local problem
  for _, member in ipairs(due) do
    if member ~= OUTBOX then
      local ok, failure = pcall(reap_member, member)
      if not ok then
        -- One damaged hash must not stop the expiry of all others.
        problem = error_text(failure)
        redis.call('ZADD', INDEX, digits(now + 1000), member)
      end
      spend(10, 0)
      if exhausted() then break end
    end
  end

  local summary = report()
  local head = redis.call('ZRANGE', INDEX, '0', '1', 'WITHSCORES')
  local relay = head[1] == OUTBOX
  summary[2] = (head[relay and 4 or 2] or -1) + 0
  return {summary, relay and 1 or 0, problem}
end
