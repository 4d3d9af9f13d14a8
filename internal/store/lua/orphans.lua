-- Chores that drop bookkeeping which nothing needs; see maintenance.lua.

function drop_orphaned_marker(marker)
  local needed = MARKERS and redis.pcall('ZSCORE', DEADLINES .. marker.hash, marker.field)
  if not needed and to_change('orphaned_markers') then redis.call('DEL', marker.key) end
end

function drop_orphaned_index_entries(index, cursor)
  return scan_members('ZSCAN', index.key, cursor, function(member)
    -- Retired sets and the outbox are indexed by their own names.
    local key = (member == OUTBOX or is_retired(member)) and member or DEADLINES .. member
    if redis.call('EXISTS', key) == 0 and to_change('orphaned_index_entries') then redis.call('ZREM', INDEX, member) end
  end)
end

function drop_orphaned_hash_deadlines(kept, cursor)
  return scan_members('HSCAN', kept.key, cursor, function(key)
    if redis.call('EXISTS', DEADLINES .. key) == 0 and to_change('orphaned_hash_deadlines') then
      redis.call('HDEL', HASH_DEADLINES, key)
    end
  end)
end

-- A hash as open would give it, but with nothing cleared up.
function peek_at_hash(set)
  return {key = set.hash, deadlines = set.key, type = redis.call('TYPE', set.hash).ok}
end

function drop_deadlines_of_gone_hash(hash)
  local before = redis.call('ZCARD', hash.deadlines)
  if DRY_RUN then return note_finding('orphaned_deadlines', before) end
  local buried = bury(hash)
  close(hash)
  note_finding('orphaned_deadlines', before - redis.call('ZCARD', hash.deadlines))
  if not buried then return '0' end
end

-- Calls visit with the next deadlines whose fields exist, and drops the others.
function scan_deadlines(hash, cursor, visit)
  cursor = scan_members('ZSCAN', hash.deadlines, cursor, function(name, score)
    if redis.call('HEXISTS', hash.key, name) == 1 then return visit(name, score + 0) end
    if to_change('orphaned_deadlines') then forget(hash, {name}) end
  end)
  close(hash)
  return cursor
end
