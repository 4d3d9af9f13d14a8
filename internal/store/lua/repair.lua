-- Chores that put back what is missing; see maintenance.lua. The sorted sets of
-- deadlines are the truth, and what is due in them is left to the reaper.

function is_indexed_rightly(hash)
  local soonest = soonest_of(hash)
  local own, visit = key_deadline(hash.key), redis.call('ZSCORE', INDEX, hash.key)
  return visit and visit + 0 == math.min(soonest, own or soonest)
    and redis.call('HGET', HASH_DEADLINES, hash.key) == (own and digits(own) or false)
end

-- Markers can be done without, so they never take Redis past its memory limit.
NO_ROOM_FOR_MARKERS = probe_memory()

function restore_marker(hash, name, deadline)
  if not MARKERS or is_due(deadline) then return end
  local marker = marker_of(hash.key, name)
  local held = redis.pcall('GET', marker)
  local foreign = type(held) == 'table'
  if foreign or (held == digits(deadline) and redis.call('PTTL', marker) >= 0) then return end
  if NO_ROOM_FOR_MARKERS then return note_finding('markers_without_room', 1) end
  if to_change('missing_markers') then set_marker(hash.key, name, digits(deadline)) end
end

function repair_deadlines(set, cursor)
  local hash = peek_at_hash(set)
  if hash.type ~= 'hash' then return drop_deadlines_of_gone_hash(hash) end
  if cursor == '0' and not is_indexed_rightly(hash) and to_change('misindexed') then
    unindex(hash.key)
    reindex(hash)
  end
  return scan_deadlines(hash, cursor, function(name, deadline) restore_marker(hash, name, deadline) end)
end

function restore_index_entry(key, visit)
  if not redis.call('ZSCORE', INDEX, key) and to_change('misindexed') then redis.call('ZADD', INDEX, visit, key) end
end

function maintain_repair()
  return do_chores({
    deadlines = repair_deadlines,
    retired = function(set) restore_index_entry(set.key, digits(now)) end,
    outbox = function() if redis.call('XLEN', OUTBOX) > 0 then restore_index_entry(OUTBOX, '0') end end,
    marker = drop_orphaned_marker, index = drop_orphaned_index_entries, hash_deadlines = drop_orphaned_hash_deadlines,
  })
end
