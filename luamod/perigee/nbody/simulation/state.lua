-- A simulation's bodies as they are now.
local bodies = require "perigee.nbody.bodies"
local class = require "perigee.nbody.simulation.class"
local core = require "perigee.core"

local Simulation = class.methods

---A copy of the bodies as they are now, with the step and the time.
---@return perigee.Bodies
function Simulation:bodies()
  local inside = class.open(self)
  local now = {
    position = self.position,
    velocity = self.velocity,
    box = self.box,
    units = inside.units.name,
    step = self.step,
    time = self.time,
  }
  for _, name in ipairs { "n", "mass", "type", "id", "frozen", "species", "values" } do
    now[name] = inside.bodies[name]
  end
  return bodies.resolve(bodies.assemble(now), inside.units)
end

---Positions brought inside the box along its periodic axes.
---@return perigee.Array position N x 3
---@return perigee.Array image N x 3 integers: how many of each edge were taken away
function Simulation:wrapped()
  class.open(self)
  return core.bodies.wrap(self.position:astype "f64", self.box)
end
