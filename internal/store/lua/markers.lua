-- A marker is a string that expires at its field's deadline, so that Redis
-- announces the expiry. Redis may evict one, so no decision depends on it.

-- What the markers of a hash start with; the field's name follows.
function marker_stem(key)
  for i = 1, #SEPARATORS do
    local separator = string.sub(SEPARATORS, i, i)
    if not string.find(key, separator, 1, true) then
      return PREFIX .. separator .. key .. separator
    end
  end
  return COUNTED_MARKER .. #key .. ':' .. key
end

function set_marker(key, name, deadline)
  if MARKERS then
    redis.call('SET', marker_stem(key) .. name, deadline, 'PXAT', deadline)
  end
end

function delete_markers(key, names)
  if not MARKERS or #names == 0 then return end
  local stem, markers = marker_stem(key), {}
  for i = 1, #names do markers[i] = stem .. names[i] end
  redis.call('DEL', unpack(markers))
end
