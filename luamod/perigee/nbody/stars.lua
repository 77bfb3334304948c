-- Star clusters: Plummer's model, and Lagrangian radii.
local arrays = require "perigee.arrays"
local bodies = require "perigee.nbody.bodies"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local stars = {}

---@class perigee.PlummerOptions
---@field n integer
---@field seed? integer drawn from the system if absent; the bodies' `seed` field has it
---@field virial_ratio? number kinetic over minus potential energy: 0.5 by default, 0 is cold

local PLUMMER_RULES = {
  n = options.required(options.positive_count),
  seed = options.integer,
  virial_ratio = options.default(options.non_negative, 0.5),
}

---Makes a Plummer sphere of equal masses in N-body units: with G = 1 the mass is 1, the potential
---energy -1/2 and the kinetic energy 1/4. Its centre of mass is at rest at the origin.
---
---    nbody.plummer { n = 10000, seed = 1 }
---@param given perigee.PlummerOptions
---@return perigee.Bodies
function stars.plummer(given)
  local what = "nbody.plummer"
  given = options.check(what, given, PLUMMER_RULES)
  if given.n > bodies.MOST then
    fail("%s: %.3g bodies are too many for memory; the limit is %d", what, given.n, bodies.MOST)
  end
  local n = math.tointeger(given.n)
  local seed = math.tointeger(given.seed) or core.array_makers.system_seed()
  local position, velocity = core.stars.plummer(n, seed, given.virial_ratio)
  local fields = { n = n, seed = seed, position = position, velocity = velocity }
  return bodies.assemble(fields, { mass = 1 / n })
end

local fraction = options.required(options.rule("a number above 0, up to 1", function(value)
  return options.positive.accepts(value) and value <= 1
end))

---The radii of the spheres that hold given fractions of the mass.
---
---    local inner, half, outer = table.unpack(nbody.lagrangian_radii(sim, { 0.1, 0.5, 0.9 }))
---@param source perigee.Bodies|perigee.Simulation
---@param fractions number[]
---@param settings? {centre?: number[]} by default, the centre of mass
---@return number[]
function stars.lagrangian_radii(source, fractions, settings)
  local what = "nbody.lagrangian_radii"
  local own = bodies.of(what, source)
  options.value(what, "fractions", fractions, options.required(options.table))
  for k = 1, #fractions do
    options.value(what, ("fractions[%d]"):format(k), fractions[k], fraction)
  end
  local centre = options.check(what, settings, { centre = options.any }).centre
  centre = centre and core.bodies.column(what, "centre", centre, { dtype = "f64" }, 3, 1, 3)
  local radii = core.stars.lagrangian_radii(own.position, own.mass, centre, arrays.array(fractions))
  return radii:totable()
end

return stars
