-- A matrix as a PNG picture.
local colors = require "perigee.pictures.colors"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local WHAT = "perigee.image"
local LONGEST_SIDE, MOST_PIXELS = 1000000, 1 << 30

---@class perigee.ImageOptions
---@field colors? "viridis"|"inferno"|"coolwarm"|"gray"|string[] a map, or colours like "#2f7fc1"
---@field low? number the value of the first colour: the least by default
---@field high? number the value of the last colour: the greatest by default
---@field scale? integer pixels along the side of an element: 1 by default

local RULES = {
  colors = colors.map_rule,
  low = options.number,
  high = options.number,
  scale = options.default(options.positive_count, 1),
}

---@param array perigee.Array
---@param path string
---@param settings? perigee.ImageOptions
return function(array, path, settings)
  local given = options.check(WHAT, settings, RULES)
  if not core.array.is_array(array) then
    fail("%s takes an array and then a path, not %s", WHAT, options.describe(array))
  end
  local shape = array.shape
  local colored = #shape == 3 and shape[3] == 3 and array.dtype == "u8"
  if #shape ~= 2 and not colored or array.size == 0 then
    local found = table.concat(shape, " x ") .. " of " .. array.dtype
    fail("%s takes a matrix, or height x width x 3 of u8, not %s", WHAT, found)
  end
  local height, width = 1.0 * shape[1] * given.scale, 1.0 * shape[2] * given.scale
  if math.max(width, height) > LONGEST_SIDE or width * height > MOST_PIXELS then
    local limit = ("%d a side and %d in all"):format(LONGEST_SIDE, MOST_PIXELS)
    fail("%s: %.0f x %.0f pixels are over the limit of %s", WHAT, width, height, limit)
  end
  local pixels <close> = colored and array:copy() or colors.of_values(WHAT, array, given)
  core.pictures.png(path, pixels, shape[2], shape[1], given.scale)
end
