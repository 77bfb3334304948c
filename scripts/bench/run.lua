-- Times perigee beside its peers, in turns, and prints the ratios.
--
-- Each file of jobs/ returns a list of rows:
--   name    what the command line calls it
--   job     what is timed
--   ours    function() returning perigee's seconds
--   peer    function() returning the peer's seconds, and its name and version; may be absent
--   target  the least ratio of the peer's time to ours that is acceptable
dofile((arg[0]:match "^.*/" or "") .. "../prelude.lua")
local perigee = require "perigee"
local tools = require "bench.tools"

local parser = require "argparse"("bench", "Times perigee beside its peers.")
parser:argument("rows", "The rows to run, or how their names start. Default: all."):args "*"
parser:option("--rounds", "Turns for each side; the best time counts.", "3", tonumber)
parser:flag("--install", "Install absent peers from conda-forge, with micromamba.")
parser:flag("--alone", "Time perigee alone.")
parser:flag("--list", "List the rows.")
local options = parser:parse()
tools.may_install = options.install

---@param name string
---@return boolean
local function is_wanted(name)
  for _, start in ipairs(options.rows) do
    if name:sub(1, #start) == start then return true end
  end
  return #options.rows == 0
end

---@return table[]
local function wanted_rows()
  local rows = {}
  for topic in tools.run { "ls", tools.folder .. "jobs" }:gmatch "(%S+)%.lua\n" do
    for _, row in ipairs((require("bench.jobs." .. topic))) do
      if is_wanted(row.name) then rows[#rows + 1] = row end
    end
  end
  return rows
end

---@param seconds number
---@return string
local function duration(seconds)
  if seconds == math.huge then return "-" end
  if seconds >= 1 then return ("%.3g s"):format(seconds) end
  if seconds >= 1e-3 then return ("%.3g ms"):format(seconds * 1e3) end
  return ("%.3g us"):format(seconds * 1e6)
end

---@param side fun(): number, string?
---@return number seconds infinite if it was skipped
---@return string? note
local function take_turn(side)
  collectgarbage()
  local ok, result, version = pcall(side)
  if ok then return result, version end
  if type(result) ~= "table" then error(result, 0) end
  return math.huge, "skipped: " .. result.skipped
end

local line = "%-24s %10s %10s %7s %7s  %s"

---@param row table
local function measure(row)
  local ours, theirs, note = math.huge, math.huge, nil
  for _ = 1, options.rounds do
    local seconds
    if row.peer and not options.alone then
      seconds, note = take_turn(row.peer)
      theirs = math.min(theirs, seconds)
    end
    local our_seconds, our_note = take_turn(row.ours)
    ours, note = math.min(ours, our_seconds), our_seconds == math.huge and our_note or note
  end
  local compared = math.max(ours, theirs) < math.huge
  local missed = compared and row.target and theirs / ours < row.target
  print(
    line:format(
      row.name,
      duration(ours),
      duration(theirs),
      compared and ("%.2fx"):format(theirs / ours) or "-",
      row.target and row.target .. "x" or "-",
      (missed and "BELOW TARGET  " or "") .. (note or "")
    )
  )
end

local rows = wanted_rows()
if #rows == 0 then parser:error "no row has such a name; see --list" end
if options.list then
  for _, row in ipairs(rows) do
    print(("%-24s %s"):format(row.name, row.job))
  end
  return
end

print(perigee.device())
print(line:format("row", "perigee", "peer", "ratio", "target", "peer's version"))
local failed = false
for _, row in ipairs(rows) do
  local ok, message = pcall(measure, row)
  if not ok then print(("%-24s failed: %s"):format(row.name, message)) end
  failed = failed or not ok
  io.stdout:flush()
end
os.exit(not failed, true)
