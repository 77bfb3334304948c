-- The numbers of each body that an energy written in Lua may read: its mass, its type, and the
-- `values` that the bodies were given.
local arrays = require "perigee.arrays"
local fail = require("perigee.errors").fail

local body_values = {}

---@param bodies perigee.Bodies
---@return table<string, true>
function body_values.names(bodies)
  local named = { mass = true, type = true }
  for name in pairs(bodies.values or {}) do
    named[name] = true
  end
  return named
end

---@param what string
---@param bodies perigee.Bodies
---@param name string
---@return perigee.Array column of f64
---@return number least
---@return number most
function body_values.column(what, bodies, name)
  local array = bodies.values and bodies.values[name] or bodies[name]
  if (array.shape[2] or 1) > 1 then
    fail("%s: values.%s must be one number for each body, not %d", what, name, array.shape[2])
  end
  local column = array:astype "f64":reshape { bodies.n }
  if bodies.n == 0 then return column, 1.0, 1.0 end
  if (0 * column):sum() ~= 0 then fail("%s: values.%s is not finite for some body", what, name) end
  return column, column:min(), column:max()
end

---One array of all the columns of these, or nil if there are none.
---@param list perigee.Array[] each N or N x k
---@return perigee.Array?
function body_values.side_by_side(list)
  if #list <= 1 then return list[1] end
  local n, width = #list[1], 0
  for _, array in ipairs(list) do
    width = width + (array.shape[2] or 1)
  end
  local joined, filled = arrays.zeros { n, width }, 0
  for _, array in ipairs(n > 0 and list or {}) do
    local own = array.shape[2] or 1
    joined:slice({ 1, n }, { filled + 1, filled + own }):assign(array:reshape { n, own })
    filled = filled + own
  end
  return joined
end

---Roughly how far apart neighbours are, if the bodies filled their bounding cube.
---@param position perigee.Array
---@param count integer of the bodies, of which these may be a sample
---@return number
function body_values.spacing(position, count)
  local n, extent = #position, 0
  for axis = 1, n > 0 and 3 or 0 do
    local along = position:slice({ 1, n }, { axis, axis })
    extent = math.max(extent, along:max() - along:min())
  end
  return extent > 0 and extent < math.huge and extent / count ^ (1 / 3) or 1.0
end

return body_values
