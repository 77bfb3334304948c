-- What the functions of formulas give on the host.
local functions = {
  root = math.sqrt,
  exp = math.exp,
  log = math.log,
  sin = math.sin,
  cos = math.cos,
  tan = math.tan,
  asin = math.asin,
  acos = math.acos,
  atan2 = math.atan,
}

function functions.group(x)
  return x
end

function functions.floor(x)
  return x // 1.0
end

function functions.pow(x, y)
  return x ^ y
end

function functions.choose(x, y, a, b)
  return x < y and a or b
end

---The largest power of two up to the size of a number, or 1 where there is none.
---@param x number
---@return number
---@return integer exponent
function functions.power_of_two(x)
  local exponent = ("j"):unpack(("d"):pack(x)) >> 52 & 0x7ff
  exponent = exponent % 0x7ff == 0 and 0 or exponent - 1023
  return 2.0 ^ exponent, exponent
end

return functions
