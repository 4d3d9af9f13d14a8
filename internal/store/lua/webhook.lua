-- A webhook's progress through the log, and the lease that lets one replica at
-- a time deliver. All of it is safe to run twice.
-- ARGV starts with the webhook's name and the replica's.

function progress_field()
  return 'webhook:' .. ARGV[1]
end

function lease_field()
  return 'lease:' .. ARGV[1]
end

-- The replica that holds an unexpired lease.
function lease_holder()
  local ends, holder = string.match(redis.call('HGET', LOG_STATE, lease_field()) or '', '^(%d+) (.*)$')
  return ends and not is_due(ends) and holder
end

-- Reply: the position of the last delivered event, or '0' before the first.
function webhook_progress()
  return redis.call('HGET', LOG_STATE, progress_field()) or '0'
end

-- Takes or extends the lease for ARGV[3] milliseconds. A new webhook starts at
-- the oldest event kept. Reply: the progress, or '' if another replica holds it.
function lease_webhook()
  local holder = lease_holder()
  if holder and holder ~= ARGV[2] then return '' end
  pass_memory_limit()
  local progress = webhook_progress()
  if progress == '0' then progress = trimmed_position() end
  redis.call('HSET', LOG_STATE, lease_field(), digits(now + ARGV[3]) .. ' ' .. ARGV[2], progress_field(), progress)
  return progress
end

-- Gives up the lease, and moves the progress from ARGV[3] to ARGV[4] unless
-- another replica has moved it meanwhile.
function release_webhook()
  pass_memory_limit()
  if lease_holder() == ARGV[2] then redis.call('HDEL', LOG_STATE, lease_field()) end
  if webhook_progress() == ARGV[3] then redis.call('HSET', LOG_STATE, progress_field(), ARGV[4]) end
  return 1
end
