-- Line plots as SVG.
local arrays = require "perigee.arrays"
local axis = require "perigee.pictures.axis"
local colors = require "perigee.pictures.colors"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local WHAT = "perigee.plot"
local CHARACTER_WIDTH, LINE_HEIGHT = 7.6, 20 -- of the font, in pixels

---@class perigee.Series
---@field y number[]|perigee.Array
---@field x? number[]|perigee.Array 1, 2, 3 and so on by default
---@field label? string
---@field color? string such as "#2f7fc1"
---@field style? "line"|"dashed"|"dots"

---A list of series, with these options beside them.
---@class perigee.Plot
---@field [integer] perigee.Series
---@field title? string
---@field x_label? string
---@field y_label? string
---@field x_range? number[]
---@field y_range? number[]
---@field x_log? boolean
---@field y_log? boolean
---@field width? integer 720 by default
---@field height? integer 440 by default

local NUMBERS = options.rule("a list or an array of numbers", function(value)
  return type(value) == "table" or arrays.is_array(value)
end)
local RANGE = options.rule("a list of a number and a greater one", function(value)
  local finite = options.number.accepts
  return type(value) == "table" and finite(value[1]) and finite(value[2]) and value[1] < value[2]
end)
local SIDE = options.rule("a whole number from 200 to 10000", function(value)
  return options.integer.accepts(value) and value >= 200 and value <= 10000
end)

local SERIES_RULES = {
  x = NUMBERS,
  y = options.required(NUMBERS),
  label = options.string,
  color = colors.rule,
  style = options.default(options.one_of("line", "dashed", "dots"), "line"),
}
local PLOT_RULES = {
  title = options.string,
  x_label = options.string,
  y_label = options.string,
  x_range = RANGE,
  y_range = RANGE,
  x_log = options.boolean,
  y_log = options.boolean,
  width = options.default(SIDE, 720),
  height = options.default(SIDE, 440),
}

local STROKES = {
  line = 'stroke-width="1.8"',
  dashed = 'stroke-width="1.8" stroke-dasharray="5 6"',
  dots = 'stroke-width="6"',
}

---Parts the series from the options. One series may also stand among the options.
---@param plot any
---@return table given
---@return table[] series
local function take_apart(plot)
  if arrays.is_array(plot) or type(plot) == "table" and math.type(plot[1]) then
    plot = { y = plot }
  end
  if type(plot) ~= "table" then
    fail("%s takes a table of series and then a path, not %s", WHAT, options.describe(plot))
  end
  local given, series, own = {}, table.move(plot, 1, #plot, 1, {}), {}
  for key, value in pairs(plot) do
    if not series[key] then (SERIES_RULES[key] and own or given)[key] = value end
  end
  if next(own) or #series == 0 then table.insert(series, 1, own) end
  return options.check(WHAT, given, PLOT_RULES), series
end

---@param given table
---@param one any
---@param index integer
---@return table
local function check_series(given, one, index)
  one = options.check(WHAT, one, SERIES_RULES)
  one.color = one.color or colors.palette[(index - 1) % #colors.palette + 1]
  one.x = one.x or arrays.linspace(1, #one.y, #one.y)
  for _, name in ipairs { "x", "y" } do
    local values = arrays.array(one[name], "f64")
    if #values.shape ~= 1 then
      fail("%s: %s of series %d must have one dimension", WHAT, name, index)
    end
    one[name] = given[name .. "_log"] and values:log() / math.log(10) or values
  end
  if #one.x ~= #one.y then fail("%s: series %d has %d x and %d y", WHAT, index, #one.x, #one.y) end
  return one
end

---@param given table
---@param series table[]
---@param name "x"|"y"
---@return perigee.Axis
local function axis_for(given, series, name)
  local logarithmic, range = given[name .. "_log"], given[name .. "_range"]
  local low, high = math.huge, -math.huge
  for _, one in ipairs(series) do
    local least, most = core.pictures.finite_range(one[name])
    low, high = math.min(low, least or low), math.max(high, most or high)
  end
  if range then
    if logarithmic and range[1] <= 0 then
      fail("%s: a logarithmic %s_range must be positive", WHAT, name)
    end
    low, high = range[1] + 0.0, range[2] + 0.0
    if logarithmic then
      low, high = math.log(low, 10), math.log(high, 10)
    end
  end
  if low > high then fail("%s: no %s is %s", WHAT, name, logarithmic and "positive" or "finite") end
  if math.max(-low, high) > (logarithmic and 250 or 1e250) then
    fail("%s: %s is beyond the limit of 1e250", WHAT, name)
  end
  return axis.over(low, high, range and 0 or name == "x" and 0.015 or 0.05, logarithmic)
end

---Text that XML can hold, whatever bytes it came as.
---@param text string
---@return string
local function escaped(text)
  if not utf8.len(text) then text = text:gsub("[\128-\255]", "?") end
  local entities = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }
  return (text:gsub("[\0-\31]", " "):gsub("\xef\xbf[\xbe\xbf]", "?"):gsub("[&<>]", entities))
end

---@param text string
---@return number
local function width_of(text)
  return CHARACTER_WIDTH * (utf8.len(text) or #text)
end

---The lines of an SVG file, and the frame of the plot within it.
---@class perigee.Drawing
---@field [integer] string
---@field left number
---@field right number
---@field top number
---@field bottom number
local Drawing = {}
Drawing.__index = Drawing

---Adds a line, in which each %s is a text, or a number to a tenth of a pixel.
---@param format string
---@param ... string|number
function Drawing:add(format, ...)
  local values = { ... }
  for k, value in ipairs(values) do
    if type(value) == "number" then
      values[k] = core.writer.decimal(math.floor(10 * value + 0.5) / 10)
    end
  end
  self[#self + 1] = format:format(table.unpack(values)) .. "\n"
end

---@param text? string
---@param x number
---@param y number
---@param attributes string
function Drawing:text(text, x, y, attributes)
  if text then self:add('<text x="%s" y="%s" %s>%s</text>', x, y, attributes, escaped(text)) end
end

---Where values, numbers or arrays alike, fall between two ends of the picture.
local function place(values, along, from, to)
  return (values - along.low) * ((to - from) / (along.high - along.low)) + from
end

---@param given table
---@param x perigee.Axis
---@param y perigee.Axis
function Drawing:axes(given, x, y)
  local centred, grid = 'text-anchor="middle"', '<path d="M%s %s%s%s" stroke="#e4e6ea"/>'
  for _, tick in ipairs(x.ticks) do
    local at = place(tick.at, x, self.left, self.right)
    self:add(grid, at, self.top, "V", self.bottom)
    self:text(tick.label, at, self.bottom + LINE_HEIGHT, centred)
  end
  for _, tick in ipairs(y.ticks) do
    local at = place(tick.at, y, self.bottom, self.top)
    self:add(grid, self.left, at, "H", self.right)
    self:text(tick.label, self.left - 8, at + 4, 'text-anchor="end"')
  end
  local outline = '<path d="M%s %sH%sV%sH%sz" fill="none" stroke="#555"/>'
  self:add(outline, self.left, self.top, self.right, self.bottom, self.left)
  local middle = (self.left + self.right) / 2
  self:text(given.title, middle, self.top - 14, centred .. ' font-size="16" font-weight="bold"')
  self:text(given.x_label, middle, self.bottom + 2.2 * LINE_HEIGHT, centred)
  local upright = centred .. ' transform="rotate(-90)"'
  self:text(given.y_label, -(self.top + self.bottom) / 2, LINE_HEIGHT, upright)
end

---@param one table a series
---@param data string
function Drawing:trace(one, data)
  local path =
    '<path d="%s" fill="none" stroke="%s" %s stroke-linecap="round" stroke-linejoin="round"/>'
  self:add(path, data, one.color, STROKES[one.style])
end

---@param series table[]
---@param x perigee.Axis
---@param y perigee.Axis
function Drawing:curves(series, x, y)
  local width, height = self.right - self.left, self.bottom - self.top
  -- An inner svg element clips what it holds.
  self:add('<svg x="%s" y="%s" width="%s" height="%s">', self.left, self.top, width, height)
  for _, one in ipairs(series) do
    local across, up = place(one.x, x, 0, width), place(one.y, y, height, 0)
    self:trace(one, core.pictures.trace_points(across, up, one.style == "dots"))
  end
  self:add "</svg>"
end

---The legend stands beside the plot, where it hides nothing.
---@param series table[]
function Drawing:legend(series)
  local left, y = math.floor(self.right) + 14, math.floor(self.top) + 10
  for _, one in ipairs(series) do
    if one.label then
      local dot = one.style == "dots"
      self:trace(one, ("M%d %dh%d"):format(dot and left + 10 or left, y, dot and 0 or 20))
      self:text(one.label, left + 28, y + 4, 'text-anchor="start"')
      y = y + LINE_HEIGHT
    end
  end
end

---@param given table
---@param series table[]
---@param y perigee.Axis
---@return perigee.Drawing
local function lay_out(given, series, y)
  local ticks, legend = 0, 28
  for _, tick in ipairs(y.ticks) do
    ticks = math.max(ticks, width_of(tick.label))
  end
  for _, one in ipairs(series) do
    if one.label then legend = math.max(legend, 52 + width_of(one.label)) end
  end
  return setmetatable({
    left = math.min(ticks + 16 + (given.y_label and 1.4 * LINE_HEIGHT or 0), 0.4 * given.width),
    right = given.width - math.min(legend, 0.4 * given.width),
    top = given.title and 40 or 16,
    bottom = given.height - (given.x_label and 2.8 or 1.6) * LINE_HEIGHT,
  }, Drawing)
end

---@param plot any
---@param path string
return function(plot, path)
  local given, series = take_apart(plot)
  for index, one in ipairs(series) do
    series[index] = check_series(given, one, index)
  end
  local x, y = axis_for(given, series, "x"), axis_for(given, series, "y")
  local drawing = lay_out(given, series, y)
  local start = '<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %s %s"'
    .. ' font-family="sans-serif" font-size="13" fill="#222">'
  drawing:add(start, given.width, given.height, given.width, given.height)
  drawing:add '<rect width="100%%" height="100%%" fill="#fff"/>'
  drawing:axes(given, x, y)
  drawing:curves(series, x, y)
  drawing:legend(series)
  drawing:add "</svg>"
  core.writer.text(path, false, drawing)
end
