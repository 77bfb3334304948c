-- Each operation of a program, as a kernel spells it and as the host imitates it.
local functions = require "perigee.nbody.formula.functions"

---@class perigee.formula.Operation
---@field text string a format for the names of its operands
---@field run fun(...: number): number as Lua would
---@field forgiving? fun(...: number): number as kernels do, where that differs
---@field by_lane? boolean the C library does it, and takes long over huge operands

---@type table<string, perigee.formula.Operation>
local operations = {
  add = {
    text = "%s + %s",
    run = function(a, b)
      return a + b
    end,
  },
  multiply = {
    text = "%s * %s",
    run = function(a, b)
      return a * b
    end,
  },
  fused = {
    text = "fused(%s, %s, %s)",
    run = function(a, b, c)
      return a * b + c
    end,
  },
  reciprocal = {
    text = "splat(1) / %s",
    run = function(x)
      return 1 / x
    end,
  },
  square_root = { text = "square_root(%s)", run = math.sqrt },
  inverse_root = {
    text = "inverse_root(%s)",
    run = function(x)
      return 1 / math.sqrt(x)
    end,
  },
  two_to_the = {
    text = "two_to_the(%s)",
    run = function(x)
      return 2 ^ x
    end,
  },
  log = { text = "natural_log(%s)", run = math.log },
  floor = { text = "round_down(%s)", run = functions.floor },
  choose = { text = "choose(below(%s, %s), %s, %s)", run = functions.choose },
}

-- Where a law such as (1 - r / sigma)^2.5 ends, rounding can take the base just below zero.
operations.not_negative = {
  text = "greater(splat(0), %s)",
  run = functions.group,
  forgiving = function(x)
    return x < 0 and 0.0 or x
  end,
}
operations.pow = {
  text = "power(%s, %s)",
  run = functions.pow,
  forgiving = function(x, y)
    return (x < 0 and y // 1 ~= y and 0.0 or x) ^ y
  end,
}

for name in ("sin cos tan asin acos atan2"):gmatch "%S+" do
  local text = name .. (name == "atan2" and "_of(%s, %s)" or "_of(%s)")
  operations[name] = { text = text, run = functions[name], by_lane = true }
end

return operations
