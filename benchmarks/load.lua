-- Sends a file's requests in order. A line is method, path, header name, header value and body, between tabs.
-- Arguments: the file, and `repeat` to start over at its end. Without that, running out is an error.
local requests, position, again = {}, 0, false
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  again = args[2] == "repeat"
  for line in io.lines(args[1]) do
    local method, path, name, value, body = line:match("([^\t]*)\t([^\t]*)\t([^\t]*)\t([^\t]*)\t(.*)")
    local headers = { [name] = value, ["Content-Type"] = "application/json" }
    requests[#requests + 1] = wrk.format(method, path, headers, body ~= "" and body or nil)
  end
end

function request()
  position = position + 1
  used = position
  return requests[again and position % #requests + 1 or math.min(position, #requests)]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '\n{"answered": %d, "used": %d, "seconds": %f, "p99_ms": %f, "max_ms": %f, "errors": %d}\n',
    summary.requests, threads[1]:get("used"), summary.duration / 1e6, latency:percentile(99) / 1e3,
    latency.max / 1e3, errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
