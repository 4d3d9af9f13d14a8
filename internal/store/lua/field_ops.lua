-- Operations on one field. Each takes the open hash and the range of ARGV that
-- holds its arguments, checks everything before it writes, and returns
-- status, deadline and value. An argument that is not given is empty or missing;
-- if_value starts with "=", so that the empty value can be given.

function given(argument)
  return argument and argument ~= ''
end

function matches(field, if_value) -- rare
  return not given(if_value) or field.value == string.sub(if_value, 2)
end

function satisfies(field, only_if) -- rare
  return not given(only_if) or (only_if == 'present') == (field.live == true)
end

-- The deadline tells the caller when the field will be out of the way.
function refused(status, field)
  return status, field.deadline
end

function hash_full(hash) -- rare
  return 'hash_full', (soonest_of(hash))
end

-- Finds a field that must exist, and says why not if it cannot be used.
-- ARGV[1] is the largest value that this call may return, if there is a limit.
function find_live(hash, name, with_value, if_value)
  local field = find(hash, name, with_value)
  if not field.live then return field, 'not_found' end
  if if_value and not matches(field, if_value) then return field, 'condition_failed' end
  if with_value and given(ARGV[1]) and #field.value > ARGV[1] + 0 then return field, 'again' end
  return field
end

function op_get(hash, first, last)
  local field, failure = find_live(hash, ARGV[first], last > first)
  if failure then return refused(failure, field) end
  return 'ok', field.deadline, field.value
end

function op_delete(hash, first, last)
  local name, if_value = unpack(ARGV, first, last)
  local field, failure = find_live(hash, name, true, if_value)
  if failure then return refused(failure, field) end
  remove(hash, field)
  return 'ok', field.deadline, field.value
end

function op_persist(hash, first)
  local field, failure = find_live(hash, ARGV[first])
  if failure then return refused(failure, field) end
  schedule(hash, field, nil)
  return 'ok'
end

function op_renew(hash, first, last)
  local name, expiry, condition, with_value, not_after, if_value = unpack(ARGV, first, last)
  local deadline = resolve(expiry)
  if given(not_after) then deadline = math.min(deadline, not_after + 0) end
  if too_far(deadline) then return 'too_far' end
  local field, failure = find_live(hash, name, given(with_value), if_value)
  if failure then return refused(failure, field) end
  if not allows(condition, field.deadline, deadline) then return refused('condition_failed', field) end
  schedule(hash, field, deadline)
  return 'ok', deadline, field.value
end

-- The field of a set that has no conditions. One table serves all of a call.
overwritten = {name = nil, score = nil}

function op_set(hash, first, last)
  local name, value, expiry, only_if, max_fields, if_value = unpack(ARGV, first, last)
  local field = overwritten
  if only_if or expiry == 'keep' then
    field = find(hash, name, given(if_value))
  else
    field.name, field.score = name, settle(hash, name)
  end
  local deadline = resolve(expiry, field.deadline)
  if too_far(deadline) then return 'too_far' end
  if only_if and not (satisfies(field, only_if) and matches(field, if_value)) then
    return refused('condition_failed', field)
  end
  if not (field.score or field.live or drain_if_expiring(hash)) then return 'again' end
  if given(max_fields) and not field.live then
    local count = live_count(hash)
    if not count then return 'again' end
    if count >= max_fields + 0 then return hash_full(hash) end
  end
  return put(hash, field, value, deadline) and 'created' or 'ok', deadline
end

function op_increment(hash, first, last)
  local name, by, expiry, only_if, min, max = unpack(ARGV, first, last)
  if too_far(resolve(expiry)) then return 'too_far' end
  local field = find(hash, name, true)
  if not satisfies(field, only_if) then return refused('condition_failed', field) end
  if not (field.live or drain_if_expiring(hash)) then return 'again' end
  local current, status = parse_decimal(field.value or '0')
  if not current then return refused(status, field) end
  local sum = decimal_sum(current, parse_decimal(by), 1)
  if not fits_int64(sum)
    or (given(min) and decimal_less(sum, (parse_decimal(min))))
    or (given(max) and decimal_less(parse_decimal(max), sum)) then
    return refused('out_of_range', field)
  end
  local value, deadline = format_decimal(sum), field.deadline or resolve(expiry)
  put(hash, field, value, deadline)
  return 'ok', deadline, value
end
