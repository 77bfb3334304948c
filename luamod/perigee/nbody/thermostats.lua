-- nbody.langevin, nbody.bussi and nbody.cell_rescale.
local baths = require "perigee.nbody.baths"
local options = require "perigee.options"

---@class perigee.ThermostatOptions
---@field temperature number
---@field damping? number the time over which it acts; 100 dt by default
---@field ramp? perigee.Ramp
---@field seed? integer drawn from the system if absent; the thermostat's `seed` field has it

---@param name string
---@return perigee.BathKind
local function thermostat(name)
  return {
    name = name,
    role = "thermostat",
    target = "temperature",
    rules = {
      temperature = options.required(options.non_negative),
      damping = options.positive,
      ramp = options.table,
      seed = options.integer,
    },
  }
end

local LANGEVIN, BUSSI = thermostat "langevin", thermostat "bussi"

---@class perigee.BarostatOptions
---@field pressure number
---@field damping? number the time over which the volume relaxes; 1000 dt by default
---@field compressibility? number a guess, which only sets the pace
---@field every? integer steps between changes of the volume; 10 by default
---@field ramp? perigee.Ramp
---@field seed? integer drawn from the system if absent; the barostat's `seed` field has it

---@type perigee.BathKind
local CELL_RESCALE = {
  name = "cell_rescale",
  role = "barostat",
  target = "pressure",
  rules = {
    pressure = options.required(options.number),
    damping = options.positive,
    compressibility = options.positive,
    every = options.default(options.positive_count, 10),
    ramp = options.table,
    seed = options.integer,
  },
}

local public = {}

---A thermostat that gives each body friction and noise, integrated by BAOAB.
---
---    nbody.langevin { temperature = 2, damping = 1, ramp = { to = 0.5, steps = 10000 } }
---@param given perigee.ThermostatOptions
---@return perigee.Bath
function public.langevin(given)
  return baths.new(LANGEVIN, given)
end

---A thermostat that scales all velocities by one random factor. It samples the canonical ensemble
---and hardly disturbs the dynamics. Where momentum is conserved, it leaves that as it is.
---
---    nbody.bussi { temperature = 0.85, damping = 0.5 }
---@param given perigee.ThermostatOptions
---@return perigee.Bath
function public.bussi(given)
  return baths.new(BUSSI, given)
end

---A barostat that scales the box and the positions alike along every axis, by stochastic cell
---rescaling. It needs a thermostat.
---
---    nbody.cell_rescale { pressure = 1, damping = 5 }
---@param given perigee.BarostatOptions
---@return perigee.Bath
function public.cell_rescale(given)
  return baths.new(CELL_RESCALE, given)
end

return public
