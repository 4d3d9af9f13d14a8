-- A marker is a string that expires at its field's deadline, so that Redis
-- announces the expiry. Redis may evict one, so no decision depends on it.

-- The name of a field's marker, which ends in the name of the field.
function marker_of(key, name)
  for i = 1, #SEPARATORS do
    local separator = SEPARATORS[i]
    if not string.find(key, separator, 1, true) then return PREFIX .. separator .. key .. separator .. name end
  end
  return COUNTED_MARKER .. #key .. ':' .. key .. name
end

function set_marker(key, name, deadline)
  if MARKERS then redis.call('SET', marker_of(key, name), deadline, 'PXAT', deadline) end
end

-- One list serves all hashes of a call, since growing a table is slow.
marker_list = {}

function delete_markers(key, names)
  if not MARKERS or #names == 0 then return end
  local stem, markers = marker_of(key, ''), marker_list
  for i = 1, #names do markers[i] = stem .. names[i] end
  redis.call('DEL', unpack(markers, 1, #names))
end
