-- Records a trace, and writes it in Chrome's trace event format.
local core = require "perigee.core"
local fail = require("perigee.errors").fail

---A JSON string. Bytes that are not UTF-8 become the replacement character.
---@param text string
---@return string
local function quoted(text)
  local pieces, from = {}, 1
  while true do
    local _, bad = utf8.len(text, from)
    pieces[#pieces + 1] = text:sub(from, (bad or 0) - 1)
    if not bad then break end
    from = bad + 1
  end
  local escaped = table.concat(pieces, "\u{fffd}"):gsub('[\0-\31"\\]', function(character)
    return ("\\u%04x"):format(character:byte())
  end)
  return '"' .. escaped .. '"'
end

---From whole numbers, so that no locale can change the decimal point.
---@param nanoseconds integer
---@return string
local function microseconds(nanoseconds)
  return ("%d.%03d"):format(nanoseconds // 1000, nanoseconds % 1000)
end

---Gives each event its times and its row. Events that overlap, such as a plain call and a task on
---one device, get rows of their own, since a viewer would hide one of them.
---@param events perigee.TraceEvent[]
---@param origin number
---@return string[] names of the rows
local function lay_out(events, origin)
  for _, event in ipairs(events) do
    event.first = math.max(0, math.floor((event.start - origin) * 1e9))
    event.last = math.max(event.first, math.floor((event.start + event.seconds - origin) * 1e9))
  end
  table.sort(events, function(a, b)
    return a.first < b.first
  end)
  local names, rows, free_from = {}, {}, {}
  for _, event in ipairs(events) do
    local lane = event.kind == "task" and event.device or event.device .. " " .. event.kind
    local name, count = lane, 1
    while rows[name] and free_from[name] > event.first do
      count = count + 1
      name = ("%s (%d)"):format(lane, count)
    end
    if not rows[name] then
      names[#names + 1] = name
      rows[name] = #names
    end
    event.row, free_from[name] = rows[name], event.last
  end
  return names
end

---@param emit fun(format: string, ...: any)
---@param event perigee.TraceEvent
local function emit_slice(emit, event)
  local bytes = event.bytes and (',"bytes":%d'):format(event.bytes) or ""
  emit(
    '{"ph":"X","pid":1,"tid":%d,"name":%s,"cat":"%s","ts":%s,"dur":%s,"args":{"source":%s%s}}',
    event.row,
    quoted(event.label),
    event.bytes and "copy" or "task",
    microseconds(event.first),
    microseconds(event.last - event.first),
    quoted(event.source),
    bytes
  )
end

---Each end of an arrow belongs to the slice that encloses its time.
---@param emit fun(format: string, ...: any)
---@param id integer
---@param ends table<"s"|"f", perigee.TraceEvent>
local function emit_arrow(emit, id, ends)
  for _, phase in ipairs { "s", "f" } do
    local event = ends[phase]
    emit(
      '{"ph":"%s","bp":"e","pid":1,"tid":%d,"name":"dependency","cat":"task","id":%d,"ts":%s}',
      phase,
      event.row,
      id,
      microseconds((event.first + event.last) // 2)
    )
  end
end

---@param origin number
---@param events perigee.TraceEvent[]
---@param dependencies {from: integer, to: integer}[]
---@return string
local function to_json(origin, events, dependencies)
  local lines = { '{"ph":"M","pid":1,"name":"process_name","args":{"name":"perigee"}}' }
  local function emit(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  for row, name in ipairs(lay_out(events, origin)) do
    emit('{"ph":"M","pid":1,"tid":%d,"name":"thread_name","args":{"name":%s}}', row, quoted(name))
  end
  local tasks = {}
  for _, event in ipairs(events) do
    emit_slice(emit, event)
    if event.id and event.kind == "task" then tasks[event.id] = event end
  end
  for id, dependency in ipairs(dependencies) do
    local from, to = tasks[dependency.from], tasks[dependency.to]
    if from and to then emit_arrow(emit, id, { s = from, f = to }) end
  end
  return '{"displayTimeUnit":"ns","traceEvents":[\n' .. table.concat(lines, ",\n") .. "\n]}\n"
end

---@param path string
---@param mode "ab"|"wb"
---@param text string
local function write(path, mode, text)
  local file, problem = io.open(path, mode)
  if file then
    local written, write_problem = file:write(text)
    local closed, close_problem = file:close()
    if written and closed then return end
    problem = path .. ": " .. (write_problem or close_problem)
  end
  fail("trace: cannot write %s", problem)
end

---@param path string
---@param body function
---@param ... any
---@return any ...
return function(path, body, ...)
  core.base.permit "files"
  write(path, "ab", "") -- a bad path shows before the run, and an old trace survives until its end
  local origin = core.base.clock()
  core.report.begin_trace()
  local outcome = table.pack(pcall(body, ...))
  local waited, problem = pcall(core.task.wait_all, false)
  write(path, "wb", to_json(origin, core.report.end_trace()))
  if not outcome[1] then error(outcome[2], 0) end
  if not waited then error(problem, 0) end
  return table.unpack(outcome, 2, outcome.n)
end
