-- The ranks of a job as the points of a grid.
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local WHAT = "world:cartesian"

---@class perigee.Cartesian
---@field shape integer[] ranks along each axis
---@field coordinates integer[] this rank's, counted from 0; the last axis varies fastest
---@field periodic boolean[]
local Cartesian = { __name = "perigee.cartesian" }
Cartesian.__index = Cartesian

function Cartesian:__tostring()
  local shape, place = table.concat(self.shape, "x"), table.concat(self.coordinates, ", ")
  return ("grid of %s ranks, seen from (%s)"):format(shape, place)
end

local STEP = options.required(options.integer)

---The rank that is so many steps away along each axis, or -1 beyond an edge that is not periodic.
---@param offset integer[]
---@return integer
function Cartesian:neighbour(offset)
  options.value("grid:neighbour", "the offset", offset, options.required(options.table))
  if #offset ~= #self.shape then fail("grid:neighbour: the offset needs %d steps", #self.shape) end
  local rank = 0
  for axis, count in ipairs(self.shape) do
    local step = options.value("grid:neighbour", "a step", offset[axis], STEP)
    local place = self.coordinates[axis] + math.tointeger(step)
    if place % count ~= place and not self.periodic[axis] then return -1 end
    rank = rank * count + place % count
  end
  return rank
end

---The ranks on either side along an axis. Where there is none it is -1, which exchanges ignore.
---@param axis integer
---@return integer below
---@return integer above
function Cartesian:neighbours(axis)
  if not self.shape[axis] then
    fail("grid:neighbours: the axis must be 1 to %d, not %s", #self.shape, options.describe(axis))
  end
  local below, above = {}, {}
  for other = 1, #self.shape do
    above[other] = other == axis and 1 or 0
    below[other] = -above[other]
  end
  return self:neighbour(below), self:neighbour(above)
end

---Factors of `count` that are as even as can be, the largest first, and none above `most`.
---@param count integer
---@param factors integer
---@param most integer
---@return integer[]?
local function even_factors(count, factors, most)
  if factors == 0 then return count == 1 and {} or nil end
  for first = 1, math.min(count, most) do
    local rest = count % first == 0 and even_factors(count // first, factors - 1, first)
    if rest then return { first, table.unpack(rest) } end
  end
end

---@param size integer
---@param wanted integer[] with 0 where the count is free
---@return integer[]
local function fill_shape(size, wanted)
  local shape, free, left = {}, {}, size
  for axis, count in ipairs(wanted) do
    shape[axis] = math.tointeger(options.value(WHAT, "a count", count, options.count))
    if count == 0 then free[#free + 1] = axis end
    if count > 0 then left = left % count == 0 and left // shape[axis] or 0 end
  end
  local factors = even_factors(left, #free, left)
    or fail("%s: %d ranks do not fill a grid of %s", WHAT, size, table.concat(shape, "x"))
  for k, factor in
    ipairs(factors --[[@as integer[] ]])
  do
    shape[free[k]] = factor
  end
  return shape
end

local MOST_AXES = 8

local RULES = {
  dimensions = options.positive_count,
  shape = options.table,
  periodic = options.rule("a boolean, or a list of them", function(value)
    return type(value) == "boolean" or type(value) == "table"
  end),
}

---@param world perigee.World
---@param given any
---@return perigee.Cartesian
return function(world, given)
  given = options.check(WHAT, given, RULES)
  if (given.shape == nil) == (given.dimensions == nil) then
    fail("%s: give either dimensions or shape", WHAT)
  end
  local axes, wanted = given.dimensions or #given.shape, {}
  if axes < 1 or axes > MOST_AXES then fail("%s: a grid has 1 to %d axes", WHAT, MOST_AXES) end
  for axis = 1, axes do
    wanted[axis] = given.shape and given.shape[axis] or 0
  end
  local grid = { shape = fill_shape(world.size, wanted), coordinates = {}, periodic = {} }
  local rest = world.rank
  for axis = #wanted, 1, -1 do
    grid.coordinates[axis], rest = rest % grid.shape[axis], rest // grid.shape[axis]
    local periodic = given.periodic
    if type(periodic) == "table" then periodic = periodic[axis] end
    grid.periodic[axis] = options.value(WHAT, "periodic", periodic, options.boolean) or false
  end
  return setmetatable(grid, Cartesian)
end
