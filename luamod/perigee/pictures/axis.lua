-- The range and the ticks of a plot's axis.
local decimal = require("perigee.core").writer.decimal

local axis = {}

---On a logarithmic axis, places are logarithms to base 10.
---@class perigee.Axis
---@field low number
---@field high number
---@field ticks { at: number, label: string }[]

local TICKS_WANTED = 6

---The least of 1, 2 or 5 times a power of ten that is not below `rough`.
---@param rough number
---@return integer digit
---@return integer power
local function round_step(rough)
  local power = math.floor(math.log(rough, 10))
  for _, digit in ipairs { 1, 2, 5 } do
    if digit * 10.0 ^ power >= rough then return digit, power end
  end
  return 1, power + 1
end

---Parsing the text gives the double that prints shortest, which a product may miss.
---@param count integer
---@param power integer
---@return { at: number, label: string }
local function tick(count, power)
  local value = assert(tonumber(("%de%d"):format(count, power)))
  if value == 0 or math.abs(value) < 1e6 then return { at = value, label = decimal(value) } end
  local exponent = #tostring(math.abs(count)) - 1
  local label = decimal(assert(tonumber(("%de%d"):format(count, -exponent))))
  return { at = value, label = ("%se%d"):format(label, power + exponent) }
end

---@param low number
---@param high number
---@return table[]
local function even_ticks(low, high)
  local digit, power = round_step((high - low) / TICKS_WANTED)
  local step, ticks = digit * 10.0 ^ power, {}
  for k = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    ticks[#ticks + 1] = tick(k * digit, power)
  end
  return ticks
end

---@param low number
---@param high number
---@return table[]
local function logarithmic_ticks(low, high)
  local candidates, stride = {}, math.ceil((high - low) / (TICKS_WANTED + 2))
  if high - low < 1 then candidates = even_ticks(10 ^ low, 10 ^ high) end
  for power = math.floor(low / stride) * stride, high - low < 1 and -math.huge or high, stride do
    for _, digit in ipairs(high - low < 2.5 and { 1, 2, 5 } or { 1 }) do
      candidates[#candidates + 1] = tick(digit, power)
    end
  end
  local ticks = {}
  for _, candidate in ipairs(candidates) do
    candidate.at = math.log(candidate.at, 10)
    if candidate.at > low - 1e-9 and candidate.at < high + 1e-9 then
      ticks[#ticks + 1] = candidate
    end
  end
  return ticks
end

---@param low number
---@param high number
---@param margin number a fraction of the range, to add at each end
---@param logarithmic? boolean
---@return perigee.Axis
function axis.over(low, high, margin, logarithmic)
  local size = math.max(math.abs(low), math.abs(high), logarithmic and 1 or 0)
  -- A range that rounding alone could span has no ticks to tell apart.
  local flat = high - low <= math.max(1e-13 * size, 1e-300)
  local room = flat and (size > 1e-290 and size / 10 or 1) or margin * (high - low)
  low, high = low - room, high + room
  return {
    low = low,
    high = high,
    ticks = (logarithmic and logarithmic_ticks or even_ticks)(low, high),
  }
end

return axis
