-- Makes wrk send the requests of a file in turn. Each ends with a zero byte.
-- luacheck: ignore 131

local requests, sent = {}, 0

function init(args)
  local file = assert(io.open(args[1], 'rb'))
  for text in file:read('*a'):gmatch('%Z+') do table.insert(requests, text) end
  file:close()
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary)
  local failed = 0
  for _, count in pairs(summary.errors) do failed = failed + count end
  print(string.format('summary: %d %d %d', summary.requests, summary.duration, failed))
end
