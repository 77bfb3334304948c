-- nbody.pair: a law written in Lua. Its compiler is loaded on first use.
local fail = require("perigee.errors").fail
local laws = require "perigee.nbody.laws"
local options = require "perigee.options"

local WHAT = "nbody.pair"

local MEANS = {
  arithmetic = laws.mean_distance["lorentz-berthelot"],
  geometric = laws.geometric_mean,
}

---A parameter for types a and b.
---@param given table
---@param name string
---@param a integer
---@param b integer
---@return number
local function parameter(given, name, a, b)
  local parameters, mean = given.parameters, MEANS[given.mean[name]]
  if name == "epsilon" and not mean then
    return laws.well_depth(parameters.epsilon, parameters.sigma or 1, a, b, given.mix)
  end
  return laws.for_pair(parameters[name], a, b, mean or laws.mean_distance[given.mix])
end

---@class perigee.PairOptions: perigee.CutoffOptions
---@field energy fun(r: number, p: table<string, number>, a: table, b: table): number
---@field parameters? table<string, perigee.ByType> what `p` holds
---@field mean? table<string, "arithmetic"|"geometric"> how parameters that are listed by type mix

local RULES = laws.with_cutoff_rules {
  energy = options.required(options.callback),
  parameters = options.default(options.table, {}),
  mean = options.default(options.table, {}),
}

---Replaces the parameters and their means by checked copies, and returns the parameters' names.
---@param given table
---@return string[]
local function check_parameters(given)
  local parameters, means, names = {}, {}, {}
  for name, value in pairs(given.parameters) do
    options.value(WHAT, "the name of a parameter", name, options.string)
    parameters[name] = laws.check_by_type(WHAT, "parameters." .. name, value, options.number)
    names[#names + 1] = name
  end
  for name, mean in pairs(given.mean) do
    if not parameters[name] then fail("%s: mean names %s, which is no parameter", WHAT, name) end
    means[name] =
      options.value(WHAT, "mean." .. name, mean, options.one_of("arithmetic", "geometric"))
  end
  for name, value in pairs(parameters) do
    local is_list = type(value) == "table" and type(value[1]) == "number"
    local is_known = name == "sigma" or name == "epsilon" or given.mix == "geometric"
    if is_list and not (is_known or means[name]) then
      local remedy = ('give mean = {%s = "arithmetic"} or "geometric", or a matrix'):format(name)
      fail("%s: it is not known how %s mixes between types; %s", WHAT, name, remedy)
    end
  end
  given.parameters, given.mean = parameters, means
  return names
end

local public = {}

---A pair law whose energy is a Lua function of the distance `r`, the parameters `p`, and the two
---bodies `a` and `b`. It is differentiated and compiled into the same loops as a built-in law.
---
---    nbody.pair {
---      energy = function(r, p) return p.strength * math.exp(-r / p.range) / r end,
---      parameters = { strength = 10, range = 0.5 },
---      cutoff = 4,
---    }
---@param given perigee.PairOptions
---@return perigee.Law
function public.pair(given)
  local checked = options.check(WHAT, given, RULES)
  if debug.getinfo(checked.energy, "S").what == "C" then
    fail("%s: energy must be a function that is written in Lua", WHAT)
  end
  ---@type perigee.LawKind
  local kind = {
    name = "pair",
    by_type = check_parameters(checked),
    terms = function(own, bodies, types, spacing)
      return require "perigee.nbody.formula.pair_terms"(own, function(name, a, b)
        return parameter(own, name, a, b)
      end, bodies, types, spacing)
    end,
  }
  -- Mistakes are best found where the law is made.
  require("perigee.nbody.formula").pair(checked.energy, checked.parameters)
  return laws.new(kind, checked)
end

return public
