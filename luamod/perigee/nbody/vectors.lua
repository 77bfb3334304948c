-- Vectors as lists of three numbers, for boxes and orbits.
local vectors = {}

---@param a number[]
---@param b number[]
---@return number
function vectors.dot(a, b)
  return a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
end

---@param a number[]
---@param b number[]
---@return number[]
function vectors.cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end

---@param v number[]
---@return number
function vectors.length(v)
  return math.sqrt(v[1] * v[1] + v[2] * v[2] + v[3] * v[3])
end

return vectors
