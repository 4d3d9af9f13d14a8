-- What one call may do before it gives Redis back to other clients.

-- From 1 ms of work for expiry to 10 ms for writes to as many hashes.
FULL_FIELDS = 1000

FULL_BYTES = 4194304

fields_left = FULL_FIELDS

bytes_left = FULL_BYTES

-- Fields in one command. An event takes up to four arguments, and unpack
-- fails at about 5,000 on the embedded store.
STEP = 500

-- Fields that drain expires at once.
drain_step = STEP

function spend(fields, bytes)
  fields_left, bytes_left = fields_left - fields, bytes_left - bytes
end

function exhausted()
  return fields_left <= 0 or bytes_left <= 0
end

function renew_budget()
  fields_left, bytes_left = FULL_FIELDS, FULL_BYTES
end

-- At least one, so that every call makes progress.
function step_size()
  return math.max(1, math.min(STEP, fields_left))
end

-- How many elements to ask for next when their size shows only once they are
-- read: twice as many after a light batch, one after a heavy one.
function next_batch_size(size, bytes)
  return bytes < 65536 and math.min(size * 2, 64) or 1
end

-- At maxmemory, Redis lets a script grow memory only after its first write.
-- Housekeeping has to go on there, so it starts with one that changes nothing.
function pass_memory_limit()
  redis.call('DEL', ABSENT)
end

-- Expiring one due field would lift that limit too, so a call that may grow
-- memory asks before anything else. Returns Redis's refusal, if any.
function probe_memory()
  local reply = redis.pcall('SET', ABSENT, '', 'XX')
  return reply and reply.err
end
