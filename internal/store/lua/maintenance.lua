-- One step of repair or migrate, on keys of the bookkeeping that a scan has
-- named. Whatever it changes it has checked in the same call, so it is safe to
-- run twice and under load.
--
-- ARGV: '1' for a dry run, the cursor within the first key, then for each key
-- its role, its name, and the hash and field that it stands for.
-- Reply: the number of keys finished, the cursor within the next, the findings
-- as name and count, and the error that ended the step, if any.
--
-- A chore takes {key, hash, field} and a cursor. It returns the cursor to go
-- on from, or nothing once the key is finished.

DRY_RUN = ARGV[1] == '1'

findings = {}

function note_finding(name, count)
  if count > 0 then findings[name] = (findings[name] or 0) + count end
end

-- Counts one change, and says whether to make it.
function to_change(name)
  note_finding(name, 1)
  return not DRY_RUN
end

-- Calls visit with the next members of a hash or sorted set, and their values.
function scan_members(command, key, cursor, visit)
  local reply = redis.call(command, key, cursor, 'COUNT', math.ceil(step_size() / 2))
  local found = reply[2]
  for i = 1, #found, 2 do visit(found[i], found[i + 1]) end
  spend(#found, 0)
  if reply[1] ~= '0' then return reply[1] end
end

TYPE_OF_ROLE = {
  marker = 'string', deadlines = 'zset', index = 'zset', hash_deadlines = 'hash', retired = 'zset',
  outbox = 'stream', log = 'stream', log_state = 'hash',
}

function do_chore(chores, at, cursor)
  local role, key, hash, field = unpack(ARGV, at, at + 3)
  local actual = redis.call('TYPE', key).ok
  spend(5, 0)
  if actual == TYPE_OF_ROLE[role] then return chores[role]({key = key, hash = hash, field = field}, cursor) end
  if actual ~= 'none' then note_finding('foreign_keys', 1) end
end

function do_chores(chores)
  if not DRY_RUN then pass_memory_limit() end
  local finished, cursor, problem = 0, ARGV[2]
  while ARGV[3 + 4 * finished] and not exhausted() do
    -- Caught, so that the events recorded so far are published.
    local ok, outcome = pcall(do_chore, chores, 3 + 4 * finished, cursor)
    if not ok then
      problem = error_text(outcome)
      break
    end
    if not outcome then finished = finished + 1 end
    cursor = outcome or '0'
  end
  publish()
  local counts = {}
  for name, count in pairs(findings) do
    table.insert(counts, name)
    table.insert(counts, count)
  end
  return {finished, cursor, counts, problem}
end
