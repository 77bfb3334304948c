-- A simulation's thermostat and barostat, in the engine's terms.
local baths = require "perigee.nbody.baths"
local core = require "perigee.core"
local fail = require("perigee.errors").fail

local control = {}

-- Of a Lennard-Jones liquid, of water, of a metal, and of water again.
local COMPRESSIBILITY = { reduced = 0.1, real = 4.5e-5, metal = 1e-6, si = 4.5e-10 }

---@param inside perigee.Inside
---@return boolean
function control.conserves_momentum(inside)
  local thermostat = inside.settings.thermostat
  return inside.mobile == inside.bodies.n
    and not inside.settings.external
    and not (thermostat and thermostat.kind.name == "langevin")
end

---Three for each mobile body, less three when nothing can change the total momentum.
---@param inside perigee.Inside
---@return integer
function control.degrees_of_freedom(inside)
  return math.max(3 * inside.mobile - (control.conserves_momentum(inside) and 3 or 0), 0)
end

---Checks that the baths suit the other settings, and starts their ramps.
---@param what string
---@param new table
---@param step integer
function control.check(what, new, step)
  if new.thermostat then
    if new.integrator ~= "verlet" then
      fail('%s: a thermostat needs the integrator "verlet", not "%s"', what, new.integrator)
    end
    if new.dt and new.dt < 0 then fail("%s: a thermostat needs a positive dt", what) end
    new.thermostat = baths.started(new.thermostat, step)
  end
  if new.barostat then
    local periodic = new.box and new.box.periodic or {}
    if not (periodic[1] and periodic[2] and periodic[3]) then
      fail("%s: a barostat needs a box that is periodic along every axis", what)
    end
    if not new.thermostat then fail("%s: a barostat needs a thermostat", what) end
    if new.external then
      fail("%s: a barostat cannot go with an external field, which has no pressure", what)
    end
    new.barostat = baths.started(new.barostat, step)
  end
end

---@param bath perigee.Bath
---@param unit number of its target, in the engine's terms
---@param damping number the default
---@return table
local function bath_for_engine(bath, unit, damping)
  local given = bath.options
  local from = given[bath.kind.target]
  local ramp = given.ramp or { to = from }
  return {
    name = bath.kind.name,
    from = from * unit,
    to = ramp.to * unit,
    start = ramp.start,
    steps = ramp.steps,
    damping = given.damping or damping,
    seed = given.seed,
    every = given.every,
  }
end

---Gives the engine the baths of the settings.
---@param inside perigee.Inside
---@param engine perigee.Engine
function control.apply(inside, engine)
  local settings, units = inside.settings, inside.units
  local dt, heat, pressure = settings.dt or 0, nil, nil
  if settings.thermostat then
    heat = bath_for_engine(settings.thermostat, units.boltzmann, 100 * dt)
    heat.mv2_to_energy = units.mv2_to_energy
    heat.degrees_of_freedom = control.degrees_of_freedom(inside)
    heat.conserves_momentum = control.conserves_momentum(inside)
  end
  if settings.barostat then
    local tail = inside.law and inside.law.tail
    pressure = bath_for_engine(settings.barostat, 1 / units.pressure, 1000 * dt)
    pressure.compressibility = units.pressure
      * (settings.barostat.options.compressibility or COMPRESSIBILITY[units.name])
    pressure.tail_virial = tail and tail.virial
  end
  core.control.set(engine, heat, pressure)
end

return control
