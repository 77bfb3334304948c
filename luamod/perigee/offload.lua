-- Offload regions, and the report of what was launched and moved.
local core = require "perigee.core"
local options = require "perigee.options"

local move = core.report.move

local perigee = {}

---@class perigee.OffloadOptions
---@field device? string|perigee.Device where the work inside runs
---@field input? perigee.Array[] moved to the device at entry
---@field output? perigee.Array[] moved to the host at exit
---@field inout? perigee.Array[] both
---@field nocopy? perigee.Array[] neither
---@field label? string what the report calls all the work inside

local rules = { device = options.any, label = options.string }
for _, clause in ipairs { "input", "output", "inout", "nocopy" } do
  rules[clause] = options.any
end

---@param leaving perigee.Array[]
---@param ... any
---@return any ...
local function leave(leaving, ...)
  for _, array in ipairs(leaving) do
    move(array)
  end
  return ...
end

---Runs `body(...)` with its work on a device, and returns what it returns. The clauses decide when
---bytes move, never what is computed. Regions nest. `body` cannot yield.
---@param clauses perigee.OffloadOptions
---@param body function
---@param ... any
---@return any ...
function perigee.offload(clauses, body, ...)
  clauses = options.check("offload", clauses, rules)
  options.value("offload", "the body", body, options.required(options.callable))
  local device = core.device.find(clauses.device)
  local function listed(name)
    return options.arrays("offload", name, clauses[name])
  end
  local input, output, inout = listed "input", listed "output", listed "inout"
  listed "nocopy"
  table.move(inout, 1, #inout, #input + 1, input)
  table.move(inout, 1, #inout, #output + 1, output)
  return core.report.within(device, clauses.label, function(...)
    for _, array in ipairs(input) do
      move(array, device)
    end
    return leave(output, body(...))
  end, ...)
end

---@class perigee.Tally
---@field calls integer calls and tasks
---@field launches integer
---@field transfers integer
---@field bytes_to_device integer
---@field bytes_to_host integer
---@field seconds number spent on the work and its copies, summed over devices

---@class perigee.Report: perigee.Tally
---@field by_label table<string, perigee.Tally>

---What has been launched and moved since the start or the last `reset_report`. It prints as a
---table. It does not wait, and tasks that have not ended are not in it.
---@return perigee.Report
function perigee.report()
  local report, text = core.report.read()
  return setmetatable(report, {
    __name = "perigee.Report",
    __tostring = function()
      return text
    end,
  })
end

---Starts the report again from zero.
function perigee.reset_report()
  core.report.reset()
end

return perigee
