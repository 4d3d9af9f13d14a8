-- Redis 8's commands for field TTLs.
-- ARGV: command, expiry (see resolve), condition, then the fields.

-- The checks come after the probe for memory, which MOVE, a write, would defeat.
function with_ttls(act, grows)
  return with_hash(function(hash)
    return refuse_other_database() or refuse_too_far(resolve(ARGV[2])) or act(hash)
  end, grows)
end

-- Answers with a list of what act says of each live field, and absent for the others.
function for_each_field(act, absent, with_value, grows)
  return with_ttls(function(hash)
    local replies = {}
    for i = 4, #ARGV do
      local field = find(hash, ARGV[i], with_value)
      if field.live then replies[i - 3] = act(hash, field) else replies[i - 3] = absent end
    end
    return replies
  end, grows)
end

-- HEXPIRE, HPEXPIRE, HEXPIREAT and HPEXPIREAT.
function command_hexpire()
  local deadline = resolve(ARGV[2])
  return for_each_field(function(hash, field)
    if not allows(ARGV[3], field.deadline, deadline) then return 0 end
    schedule(hash, field, deadline)
    return is_due(deadline) and 2 or 1
  end, -2, false, true)
end

-- The time that a command such as HPTTL or EXPIRETIME gives for a deadline.
-- Seconds are rounded after adding that many milliseconds.
function time_for(command, deadline, rounding)
  if not deadline then return -1 end
  local ms = string.find(command, 'ttl$') and deadline - now or deadline
  return string.find(command, '^h?p') and ms or math.floor((ms + rounding) / 1000)
end

-- HTTL, HPTTL, HEXPIRETIME and HPEXPIRETIME.
function command_httl()
  return for_each_field(function(_, field) return time_for(ARGV[1], field.deadline, 999) end, -2)
end

function command_hpersist()
  return for_each_field(function(hash, field)
    schedule(hash, field, nil)
    return field.deadline and 1 or -1
  end, -2)
end

function command_hgetdel()
  return for_each_field(function(hash, field)
    remove(hash, field)
    return field.value
  end, false, true)
end

function command_hgetex()
  return for_each_field(function(hash, field)
    if ARGV[2] ~= 'keep' then schedule(hash, field, resolve(ARGV[2])) end
    return field.value
  end, false, true, resolve(ARGV[2]) ~= nil)
end

-- Its condition is an only_if, and each field is followed by its value.
function command_hsetex()
  return with_ttls(function(hash)
    local changes = {}
    for i = 4, #ARGV, 2 do
      local field = find(hash, ARGV[i])
      if not satisfies(field, ARGV[3]) then return 0 end
      table.insert(changes, {field = field, value = ARGV[i + 1], deadline = resolve(ARGV[2], field.deadline)})
    end
    put_all(hash, changes)
    return 1
  end, true)
end
