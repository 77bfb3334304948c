-- Colours and colour maps.
local arrays = require "perigee.arrays"
local core = require("perigee.core").pictures
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local colors = {}

---For things that differ in kind.
colors.palette =
  { "#2f7fc1", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#f0e442", "#777777" }

-- Samples at even steps of Matplotlib's maps of these names.
local MAPS = {
  viridis = {
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
  },
  inferno = {
    "#000004",
    "#210c4a",
    "#57106e",
    "#8a226a",
    "#bc3754",
    "#e45a31",
    "#f98e09",
    "#f9cb35",
    "#fcffa4",
  },
  coolwarm = { "#3b4cc0", "#8db0fe", "#dddddd", "#f49a7b", "#b40426" },
  gray = { "#000000", "#ffffff" },
}

colors.rule = options.rule('a colour such as "#2f7fc1"', function(value)
  return type(value) == "string" and value:find "^#%x%x%x%x%x%x$"
end)

colors.map_rule = options.rule(
  '"viridis", "inferno", "coolwarm", "gray" or a list of colours',
  function(value)
    return MAPS[value] or type(value) == "table" and #value > 0
  end
)

---@param what string
---@param list string[]
---@return string bytes three a colour
local function packed(what, list)
  local bytes = {}
  for k = 1, #list do
    local color = options.value(what, "a colour", list[k], options.required(colors.rule))
    bytes[k] = string.pack(">I3", tonumber(color:sub(2), 16))
  end
  return table.concat(bytes)
end

---@param color string
---@return perigee.Array
function colors.one(color)
  return core.map_colors(arrays.zeros(1), packed("", { color }), 0, 1)
end

---A colour for each element. The map spans the finite values, unless `low` or `high` is given.
---@param what string
---@param values perigee.Array
---@param given { colors?: string|string[], low?: number, high?: number }
---@return perigee.Array
function colors.of_values(what, values, given)
  if given.low and given.high and given.low >= given.high then
    fail("%s: low (%s) must be below high (%s)", what, given.low, given.high)
  end
  local wide <close> = values:astype "f64"
  local low, high = core.finite_range(wide)
  local stops = packed(what, MAPS[given.colors or "viridis"] or given.colors --[[@as table]])
  return core.map_colors(wide, stops, given.low or low or 0, given.high or high or 1)
end

---A colour for each type, starting over when the list runs out.
---@param what string
---@param types perigee.Array
---@param given? string|string[]
---@return perigee.Array
function colors.of_types(what, types, given)
  local list = MAPS[given] or given or colors.palette
  return colors.of_values(
    what,
    (types - 1) % #list,
    { colors = list, low = 0, high = math.max(#list - 1, 1) }
  )
end

return colors
