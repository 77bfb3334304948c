-- Private arrays for kernels. The compiler knows this function by identity and never calls it.
local options = require "perigee.options"

local DTYPE = options.default(options.one_of("f32", "f64", "i32", "i64", "u8"), "f64")

local function zeros(shape, dimension, zero)
  local list = {}
  for k = 1, options.value("perigee.scratch", "a size", shape[dimension], options.positive_count) do
    list[k] = dimension == #shape and zero or zeros(shape, dimension + 1, zero)
  end
  return list
end

---In a kernel, a zeroed array that is private to the iteration that makes it. Its size may not
---change during a call. In plain Lua it is a nest of tables, so the same function runs there too.
---@param shape integer|integer[]
---@param dtype? "f32"|"f64"|"i32"|"i64"|"u8" "f64" by default
---@return table
local function scratch(shape, dtype)
  local is_float = options.value("perigee.scratch", "dtype", dtype, DTYPE):sub(1, 1) == "f"
  local sizes = type(shape) == "table" and #shape > 0 and shape or { shape or false }
  return zeros(sizes, 1, is_float and 0.0 or 0)
end

return scratch
