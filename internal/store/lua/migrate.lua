-- Chores that hand deadlines to Redis's own field expiry; see maintenance.lua.

function maintain_has_native_ttls()
  return HAS_NATIVE_TTLS and 1 or 0
end

-- Returns whether nothing is due any more.
function expire_before_migration(hash)
  local before = redis.call('ZCARD', hash.deadlines)
  local drained = drain(hash)
  note_finding('due_fields', before - redis.call('ZCARD', hash.deadlines))
  return drained
end

function migrate_deadlines(set, cursor)
  local hash = peek_at_hash(set)
  if hash.type ~= 'hash' then return drop_deadlines_of_gone_hash(hash) end
  if not DRY_RUN and not expire_before_migration(hash) then
    close(hash)
    return cursor
  end
  return scan_deadlines(hash, cursor, function(name, deadline)
    if not DRY_RUN then
      -- LT keeps a native deadline that is sooner.
      redis.call('HPEXPIREAT', hash.key, digits(deadline), 'LT', 'FIELDS', '1', name)
      forget(hash, {name})
    end
    -- Only a dry run still finds something due.
    note_finding(is_due(deadline) and 'due_fields' or 'migrated_deadlines', 1)
  end)
end

function sweep_retired_set(set)
  if DRY_RUN then return end
  sweep(set.key)
  if redis.call('EXISTS', set.key) == 1 then return '0' end
  unindex(set.key)
end

function delete_log_key(part)
  if to_change('event_log_keys') then redis.call('UNLINK', part.key) end
end

function maintain_migrate()
  return do_chores({
    deadlines = migrate_deadlines, retired = sweep_retired_set,
    marker = drop_orphaned_marker, index = drop_orphaned_index_entries, hash_deadlines = drop_orphaned_hash_deadlines,
    outbox = delete_log_key, log = delete_log_key, log_state = delete_log_key,
  })
end
