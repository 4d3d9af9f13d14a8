-- Runs a list of operations. Not safe to run twice.
--
-- ARGV: the largest value to return (see find_live), then for each operation
-- its name, its hash, the number of its arguments and those arguments.
-- Reply: the report, then one result for each operation. The status "again"
-- means that the call had no budget left for it: it has not run.

operations = {
  get = op_get, set = op_set, delete = op_delete, increment = op_increment,
  renew = op_renew, persist = op_persist,
  describe = op_describe, write = op_write, erase = op_write, delete_hash = op_delete_hash,
  renew_hash = op_renew_hash, persist_hash = op_persist_hash,
  scan = op_scan, soonest = op_soonest, read = op_read,
}

growing = {set = true, increment = true, renew = true, write = true}

-- What every call that can expire fields tells its caller.
function report()
  publish()
  return {now_us, wake.at or -1, recorded.entries}
end

function error_text(failure)
  return type(failure) == 'table' and failure.err or tostring(failure)
end

function may_grow()
  local at = 2
  while ARGV[at] and not growing[ARGV[at]] do at = at + 3 + ARGV[at + 2] end
  return ARGV[at] ~= nil
end

function run_operation(name, key, first, last)
  local hash, ready = open(key)
  local result
  if not ready then
    result = {'again'}
  elseif hash.type == 'hash' or hash.type == 'none' then
    result = operations[name](hash, first, last)
  else
    result = {'wrong_type', 0, hash.type}
  end
  close(hash)
  return result
end

function run_operations()
  local refusal = may_grow() and probe_memory()
  local reply, waiting, at, count = {false}, {}, 2, 1
  while ARGV[at] do
    local name, key, last = ARGV[at], ARGV[at + 1], at + 2 + ARGV[at + 2]
    local ok, result
    if waiting[key] or exhausted() then
      ok, result = true, {'again'}
    elseif refusal and growing[name] then
      ok, result = false, refusal
    else
      ok, result = pcall(run_operation, name, key, at + 3, last)
      budget.fields = budget.fields - 1
    end
    if not ok then
      result = {'failed', 0, error_text(result)}
      -- This server is a replica now, so nothing was written. As an error of
      -- the whole call, this makes the client reconnect.
      if string.find(result[3], 'READONLY', 1, true) then return {err = 'READONLY this server is a replica'} end
    elseif result[1] == 'again' then
      -- Operations on one hash keep their order.
      waiting[key] = true
    end
    count, at = count + 1, last + 1
    reply[count] = result
  end
  reply[1] = report()
  return reply
end
