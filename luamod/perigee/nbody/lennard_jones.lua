local laws = require "perigee.nbody.laws"
local options = require "perigee.options"

---@param given table
---@param a integer
---@param b integer
---@return number epsilon
---@return number sigma
local function parameters(given, a, b)
  local sigma = laws.for_pair(given.sigma, a, b, laws.mean_distance[given.mix])
  return laws.well_depth(given.epsilon, given.sigma, a, b, given.mix), sigma
end

---@type perigee.LawKind
local kind = {
  name = "lennard_jones",
  by_type = { "epsilon", "sigma" },
  terms = function(given, _, types)
    local smallest = math.huge
    for a = 1, types do
      for b = a, types do
        smallest = math.min(smallest, (select(2, parameters(given, a, b))))
      end
    end
    return {
      name = "lennard_jones",
      resolution = smallest,
      row = function(a, b, length)
        local epsilon, sigma = parameters(given, a, b)
        local sigma2 = (sigma / length) ^ 2
        return { 48 * epsilon / sigma2, sigma2 }
      end,
      tail = function(a, b, cutoff)
        local epsilon, sigma = parameters(given, a, b)
        local s3, unit = (sigma / cutoff) ^ 3, 4 * epsilon * sigma ^ 3
        return unit * (s3 ^ 3 / 9 - s3 / 3), unit * (4 * s3 ^ 3 / 3 - 2 * s3)
      end,
    }
  end,
}

---@class perigee.LennardJonesOptions: perigee.CutoffOptions
---@field epsilon? perigee.ByType the depth of the well; 1 by default
---@field sigma? perigee.ByType where the energy is zero; 1 by default

local RULES = laws.with_cutoff_rules {
  epsilon = options.default(options.any, 1),
  sigma = options.default(options.any, 1),
}

local public = {}

---The pair law V(r) = 4 epsilon ((sigma / r)^12 - (sigma / r)^6).
---
---    nbody.lennard_jones { epsilon = 1, sigma = 1, cutoff = 2.5, shift = "energy" }
---@param given? perigee.LennardJonesOptions
---@return perigee.Law
function public.lennard_jones(given)
  local what = "nbody.lennard_jones"
  local checked = options.check(what, given, RULES)
  checked.epsilon = laws.check_by_type(what, "epsilon", checked.epsilon, options.number)
  checked.sigma = laws.check_by_type(what, "sigma", checked.sigma, options.positive)
  return laws.new(kind, checked)
end

return public
