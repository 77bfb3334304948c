-- Shoppers: many independent workers that each fill two private matrices and multiply them.
local core = require("perigee.core")
local fail = require("perigee.errors").fail
local options = require("perigee.options")

local products = core.array_products

---@class perigee.Shoppers
---@field count integer
---@field dimension integer
---@field a number|perigee.Array
---@field b number|perigee.Array
---@field device? perigee.Device
---@field devices? perigee.Device[]
---@field shares? number[]
local Shoppers = { __name = "perigee.Shoppers" }
Shoppers.__index = Shoppers

---Every shopper fills its two f32 matrices and multiplies them in full. Gives an f64 array of the
---sum of each shopper's product.
---@return perigee.Array
function Shoppers:shop()
  if type(self) ~= "table" or not self.devices then return products.shop(self) end
  local job = { products.shop, self, devices = self.devices, shares = self.shares }
  return core.task.taskloop(job):wait()
end

core.task.spawnable[Shoppers.shop] = true
core.task.spawnable[products.shop] = true

---Lets go of the arrays of fill values.
function Shoppers:close()
  self.count, self.a, self.b = nil, nil, nil
end

Shoppers.__close = Shoppers.close

function Shoppers:__tostring()
  if not self.count then return "shoppers (closed)" end
  local side, place = self.dimension, self.device and " on " .. self.device.id or ""
  return ("%d shoppers of %dx%d f32%s"):format(self.count, side, side, place)
end

local fill = options.rule("a number that f32 holds, or an array", function(value)
  if type(value) == "number" then return math.abs(value + 0.0) < 3.4e38 end
  return core.array.is_array(value)
end)

local MOST = products.most_dimension
local dimension = options.rule("a whole number from 1 to " .. MOST, function(value)
  return options.positive_count.accepts(value) and value <= MOST
end)

local rules = {
  count = options.count,
  dimension = options.default(dimension, 64),
  a = options.default(fill, 123),
  b = options.default(fill, 456),
  device = options.any,
  devices = options.table,
  shares = options.table,
}

local shoppers = {}

---@class perigee.ShopperOptions
---@field count? integer by default the length of `a` or `b`, or else 65,536
---@field dimension? integer the side of the matrices: 64 by default
---@field a? number|perigee.Array what fills the first matrix, or one value each: 123 by default
---@field b? number|perigee.Array the same for the second matrix: 456 by default
---@field device? string|perigee.Device
---@field devices? (string|perigee.Device)[] to share the shoppers among
---@field shares? number[] the part that each of them gets; by default, what it has time for

---Workers that each multiply two private matrices when `shop` is called.
---@param settings? perigee.ShopperOptions
---@return perigee.Shoppers
function shoppers.shoppers(settings)
  local given = options.check("perigee.shoppers", settings, rules)
  for _, name in ipairs({ "a", "b" }) do
    local shape = type(given[name]) ~= "number" and given[name].shape
    given.count = given.count or shape and shape[1]
    if shape and (#shape ~= 1 or shape[1] ~= given.count) then
      local found = table.concat(shape, "x")
      fail("perigee.shoppers: %s must have %d values, not shape %s", name, given.count, found)
    end
  end
  given.count = math.tointeger(given.count or 65536)
  given.dimension = math.tointeger(given.dimension)
  given.device = given.device and core.device.find(given.device)
  if given.device and given.devices then fail "perigee.shoppers: give device or devices" end
  if given.shares and #given.shares ~= #(given.devices or {}) then
    fail "perigee.shoppers: shares needs a number for each of devices"
  end
  if given.devices then
    local found = {}
    for k, selector in ipairs(given.devices) do
      found[k] = core.device.find(selector)
    end
    given.devices = found
  end
  return setmetatable(given, Shoppers)
end

return shoppers
