-- A simulation on several devices.
local class = require "perigee.nbody.simulation.class"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local hybrid = {}

local MOST = core.hybrid.most_devices

hybrid.rules = {
  devices = options.rule(("a list of 1 to %d devices"):format(MOST), function(list)
    return type(list) == "table" and #list >= 1 and #list <= MOST
  end),
  shares = options.rule("a list of numbers, zero or more, that are not all zero", function(list)
    local total = 0
    for _, share in pairs(type(list) == "table" and list or {}) do
      if not options.non_negative.accepts(share) then return false end
      total = total + share
    end
    return options.positive.accepts(total)
  end),
}

---@class perigee.Team
---@field devices perigee.Device[] as they were listed
---@field shares? number[]
---@field home integer which of them keeps the state and takes the steps

---The state stays on a CPU, if one is listed, since the forces are added up on the host.
---@param what string
---@param given table the checked options of a simulation
---@param precision string
---@return perigee.Team?
function hybrid.team(what, given, precision)
  if given.devices and given.device then fail("%s: give device or devices, not both", what) end
  if given.shares and #given.shares ~= #(given.devices or {}) then
    fail("%s: shares must have a number for each of the devices", what)
  end
  if not given.devices then return nil end
  local devices, listed, home = {}, {}, nil
  for d = 1, #given.devices do
    local device = core.device.find(given.devices[d] or false)
    if listed[device] then fail("%s: %s is in devices twice", what, device.id) end
    if precision ~= "single" and not device.f64 then
      local format = '%s: device %s (%s) has no f64; use precision "single" or leave it out'
      fail(format, what, device.id, device.name)
    end
    devices[d], listed[device] = device, true
    if device.id == "cpu" or device.id == "serial" and not home then home = d end
  end
  return { devices = devices, shares = given.shares, home = home or 1 }
end

---Between the order that was listed and the engine's, in either direction.
---@param team perigee.Team
---@param list any[]
---@return any[]
local function home_first(team, list)
  list = table.move(list, 1, #list, 1, {})
  list[1], list[team.home] = list[team.home], list[1]
  return list
end

---@param inside perigee.Inside
---@param team perigee.Team
function hybrid.join(inside, team)
  local shares = team.shares and home_first(team, team.shares)
  core.hybrid.share(inside.engine, home_first(team, team.devices), shares)
  inside.team = team
end

function class.fields.devices(inside)
  return { table.unpack(inside.team and inside.team.devices or { inside.settings.device }) }
end

function class.fields.shares(inside, engine)
  return inside.team and home_first(inside.team, core.hybrid.shares(engine) or {}) or { 1.0 }
end

return hybrid
