-- Runs a list of operations. Not safe to run twice.
--
-- ARGV: the largest value to return (see find_live), then for each operation
-- its name, its hash, the number of its arguments and those arguments.
-- Reply: the report, then one result for each operation. The status "again"
-- means that the call had no budget left for it: it has not run.
-- OPERATIONS maps names to the op_ functions that are linked into the script.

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
  local hash, ready = open_on_trust(key)
  local result = ready and OPERATIONS[name](hash, first, last) or {'again'}
  close(hash)
  return result
end

function explain_failure(key, failure)
  local key_type = redis.pcall('TYPE', key).ok
  if key_type and key_type ~= 'hash' and key_type ~= 'none' then return {'wrong_type', 0, key_type} end
  return {'failed', 0, error_text(failure)}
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
      result = explain_failure(key, result)
      -- This server is a replica now, so nothing was written. As an error of
      -- the whole call, this makes the client reconnect.
      local readonly = string.match(result[3], "READONLY You can't write.*")
      if readonly and not string.find(result[3], 'ACL', 1, true) then return {err = readonly} end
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
