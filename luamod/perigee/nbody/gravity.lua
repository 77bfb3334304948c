-- Newton's gravity, as a pair law.
local fail = require("perigee.errors").fail
local laws = require "perigee.nbody.laws"
local options = require "perigee.options"
local units = require "perigee.nbody.units"

local WHAT = "nbody.gravity"

-- With the heaviest body at most this many units, f32 holds the product of two masses over a cube.
local HEAVIEST = 2.0 ^ 30
local WIDEST_MASS_RATIO_IN_F32 = 1e36

---A power of two between the least and the greatest mass, and how many bodies have none.
---@param mass perigee.Array
---@return number unit
---@return integer massless
---@return number ratio of the greatest mass to the least
local function survey_masses(mass)
  local most = #mass > 0 and mass:max() or 0
  if most == 0 then return 1.0, #mass, 1.0 end
  local least, massless = mass:min(), 0
  if least == 0 then
    local lacking = laws.massless(mass)
    least, massless = (mass + lacking * most):min(), math.floor(lacking:sum())
  end
  local unit = math.max(math.sqrt(least) * math.sqrt(most), most / HEAVIEST)
  return 2.0 ^ math.floor(math.log(unit, 2)), massless, most / least
end

---The geometric mean of the distances between some bodies, which an outlier hardly moves. Only its
---order of magnitude matters.
---@param position perigee.Array
---@param softening number
---@return number
local function typical_distance(position, softening)
  local sample = position:slice { 1, #position, #position // 64 + 1 }:totable()
  local logarithms, count = 0.0, 0
  for i = 2, #sample do
    local distance = softening
    for d = 1, 3 do
      distance = math.max(distance, math.abs(sample[i][d] - sample[i - 1][d]))
    end
    if distance > 0 and distance < math.huge then
      logarithms, count = logarithms + math.log(distance), count + 1
    end
  end
  return count > 0 and math.exp(logarithms / count) or 1.0
end

---@type perigee.LawKind
local kind = {
  name = "gravity",
  precision = "double",
  by_type = {},
  terms = function(given, bodies, _, spacing, sim)
    local unit, massless, ratio = survey_masses(bodies.mass)
    if sim.precision == "single" and bodies.n > 0 and bodies.mass:max() > 1e37 then
      fail('%s: precision "single" cannot hold a mass of %g', WHAT, bodies.mass:max())
    end
    if #sim.devices > 1 and ((given.theta or 0) > 0 or massless > 0) then
      fail("%s: a tree, or bodies without mass, need a simulation on one device", WHAT)
    end
    local G = given.G or units.get(bodies.units).gravity
    return {
      name = "gravity",
      needs_double = ratio > WIDEST_MASS_RATIO_IN_F32,
      resolution = given.softening,
      scale = typical_distance(select(2, spacing()), given.softening),
      values = bodies.mass / unit,
      gravity = { theta = given.theta or 0, mass_unit = unit, massless = massless },
      row = function(_, _, length)
        return { G * unit / length * unit, (given.softening / length) ^ 2 }
      end,
    }
  end,
}

---@class perigee.GravityOptions
---@field G? number 1 by default, or 6.6743e-11 where the units are "si"
---@field softening? number Plummer's, in both the force and the energy; 0 by default
---@field theta? number a tree takes a cell whole where its side over its distance is below this;
---absent or 0: every pair

local RULES = {
  G = options.positive,
  softening = options.default(options.non_negative, 0),
  theta = options.rule("a number from 0 to 1", function(value)
    return options.non_negative.accepts(value) and value <= 1
  end),
}

local public = {}

---The pair law V(r) = -G m m' / sqrt(r^2 + softening^2), in open space. A body of mass 0 is a test
---body: it moves in the field of the others, and pulls on none.
---
---    nbody.gravity { softening = 0.01, theta = 0.5 }
---@param given? perigee.GravityOptions
---@return perigee.Law
function public.gravity(given)
  return laws.new(kind, options.check(WHAT, given, RULES))
end

return public
