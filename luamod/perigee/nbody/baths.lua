-- Thermostats and the barostat, as users make them.
local fail = require("perigee.errors").fail
local options = require "perigee.options"
local system_seed = require("perigee.core").array_makers.system_seed

local baths = {}

---Moves the target evenly to `to` over `steps` steps, and keeps it there.
---@class perigee.Ramp
---@field to number
---@field steps integer
---@field start? integer the step at which it begins; by default, when a simulation is given it

---@class perigee.BathKind
---@field name string of its constructor in perigee.nbody
---@field role "thermostat"|"barostat"
---@field target "temperature"|"pressure"
---@field rules table<string, perigee.Rule>

---A thermostat or a barostat. Its options can also be read as its fields.
---@class perigee.Bath
---@field kind perigee.BathKind internal
---@field options table as checked, with the seed
---@field seed integer
local Bath = { __name = "perigee.bath" }

function Bath:__index(key)
  return self.options[key]
end

function Bath:__newindex(key)
  local format = "the %s of a %s cannot be assigned; give sim:set a new one"
  fail(format, tostring(key), self.kind.role)
end

function Bath:__tostring()
  local kind, given = self.kind, self.options
  local text = ("%s %s: %s %g"):format(kind.name, kind.role, kind.target, given[kind.target])
  if given.ramp then
    text = ("%s to %g in %d steps"):format(text, given.ramp.to, given.ramp.steps)
  end
  if given.damping then text = ("%s, damping %g"):format(text, given.damping) end
  return ("%s, seed %d"):format(text, given.seed)
end

---@param role "thermostat"|"barostat"
---@param example string
---@return perigee.Rule
function baths.rule(role, example)
  return options.rule(("a %s, such as %s"):format(role, example), function(value)
    return getmetatable(value) == Bath and value.kind.role == role
  end)
end

---@param kind perigee.BathKind
---@param given any
---@return perigee.Bath
function baths.new(kind, given)
  local what = "nbody." .. kind.name
  local checked = options.check(what, given, kind.rules)
  checked.seed = math.tointeger(checked.seed) or system_seed()
  checked.ramp = checked.ramp
    and options.check(what .. ": ramp", checked.ramp, {
      to = kind.rules[kind.target],
      steps = options.required(options.positive_count),
      start = options.count,
    })
  return setmetatable({ kind = kind, options = checked }, Bath)
end

---The same bath, whose ramp begins at `step` unless it says otherwise.
---@param bath perigee.Bath
---@param step integer
---@return perigee.Bath
function baths.started(bath, step)
  local ramp = bath.options.ramp
  if not ramp or ramp.start then return bath end
  local copy = baths.new(bath.kind, bath.options)
  copy.options.ramp.start = step
  return copy
end

return baths
