-- The methods of arrays that are put together from the compiled ones.
local core = require "perigee.core"
local fail = require("perigee.errors").fail

---@class perigee.Array
local Array = core.array.methods
local metatable = core.array.metatable
local real_sum, real_dot = metatable.real_sums.mean, metatable.real_sums.norm

---The mean of all elements, or an array of the means along one dimension.
---@param dimension? integer
---@return number|perigee.Array
function Array:mean(dimension)
  local sum = real_sum(self, dimension)
  local count = dimension and self.shape[dimension] or self.size
  if count == 0 then fail "an empty array has no mean" end
  return sum / count
end

---The square root of the sum of the squares of all elements.
---@return number
function Array:norm(...)
  if ... ~= nil then fail "norm takes no dimension; (a * a):sum(d):sqrt() gives norms along one" end
  local squares = real_dot(self, self)
  if squares > 1e-30 and squares < math.huge or self.size == 0 then return math.sqrt(squares) end
  -- The squares may have overflowed or underflowed.
  local largest = math.max(self:max() + 0.0, -(self:min() + 0.0))
  if not (largest > 0 and largest < math.huge) then return math.abs(largest) end
  local scaled <close> = self / largest
  return largest * math.sqrt(real_dot(scaled, scaled))
end

---The elements as text, fetched from wherever they are. A large array shows only its edges.
---@return string
function Array:format()
  return require("perigee.arrays.printing").format(self)
end

---@param array perigee.Array
---@return string
function metatable.__tostring(array)
  local state = core.array.state_of(array)
  if state == "closed" then return "array (closed)" end
  if state == "at hand" then return array:format() end
  local device = array.device
  return ("array(%s %s%s; :format() fetches the values)"):format(
    table.concat(array.shape, "x"),
    array.dtype,
    device and " on " .. device.id or ""
  )
end

metatable.__pairs = ipairs
