-- Lays arrays out as NumPy does: aligned on the decimal point, wrapped, and cut short when large.
local printing = {}

local MOST_SHOWN, EDGE, LINE_WIDTH, MOST_DECIMALS = 1000, 3, 75, 8
local GAP = "..."

---The indices to show, with GAP for those left out.
---@param length integer
---@param abridged boolean
---@return (integer|string)[]
local function shown_indices(length, abridged)
  if abridged and length > 2 * EDGE then return { 1, 2, 3, GAP, length - 2, length - 1, length } end
  local indices = {}
  for i = 1, length do
    indices[i] = i
  end
  return indices
end

---Nested lists of the elements to show. They are also appended to `numbers`.
---@param array perigee.Array
---@param abridged boolean
---@param numbers number[]
---@return table
local function gather(array, abridged, numbers)
  local list = shown_indices(#array, abridged) --[=[@as any[]]=]
  for k, index in ipairs(list) do
    if index ~= GAP then
      local entry = array[index]
      if type(entry) == "number" then
        numbers[#numbers + 1] = entry
        list[k] = entry
      else
        list[k] = gather(entry, abridged, numbers)
        entry:close()
      end
    end
  end
  return list
end

---@param value number
---@return boolean
local function is_finite(value)
  return value - value == 0
end

---@param numbers number[]
---@return boolean
local function needs_exponents(numbers)
  local least, most = math.huge, 0.0
  for _, value in ipairs(numbers) do
    if value ~= 0 and is_finite(value) then
      least, most = math.min(least, math.abs(value)), math.max(most, math.abs(value))
    end
  end
  return most >= 1e8 or least < 1e-4 or most > 1000 * least
end

---The whole part, decimals and exponent, whatever the locale's decimal mark.
---@param value number
---@param decimals integer
---@param style "e"|"f"
---@return string, string, string
local function split(value, decimals, style)
  return ("%#." .. decimals .. style):format(value):match("^(-?%d+)[^%de]+(%d*)(.*)$")
end

---The fewest decimals, up to the limit, that tell a value from its neighbours in its type.
---@param value number
---@param style "e"|"f"
---@param packing string its format for string.pack
---@return integer
local function decimals_needed(value, style, packing)
  for decimals = 0, MOST_DECIMALS - 1 do
    local shown = assert(tonumber(("%." .. decimals .. style):format(value)))
    if packing:pack(shown) == packing:pack(value) then return decimals end
  end
  return #select(2, split(value, MOST_DECIMALS, style)):match("^(.-)0*$")
end

---@param numbers number[]
---@param dtype perigee.Dtype
---@return fun(value: number): string
local function real_writer(numbers, dtype)
  local style, packing = needs_exponents(numbers) and "e" or "f", dtype == "f32" and "f" or "d"
  local most = 0
  for _, value in ipairs(numbers) do
    if is_finite(value) then most = math.max(most, decimals_needed(value, style, packing)) end
  end
  return function(value)
    if not is_finite(value) then return value ~= value and "nan" or tostring(value) end
    local own = decimals_needed(value, style, packing)
    local whole, decimals, exponent = split(value, own, style)
    return whole .. "." .. decimals .. (style == "e" and "0" or " "):rep(most - own) .. exponent
  end
end

---@param list table
---@param write fun(value: number): string
---@param depth integer
---@param rank integer
---@return string
local function lay_out(list, write, depth, rank)
  local indent, parts, column = (" "):rep(depth), {}, depth
  for k, entry in ipairs(list) do
    local text, separator = GAP, ("\n"):rep(rank - depth) .. indent
    if depth == rank then
      text = entry == GAP and GAP or write(entry)
      local fits = k == 1 or column + #text <= LINE_WIDTH - rank
      separator, column = fits and " " or "\n" .. indent, (fits and column or depth) + #text + 1
    elseif entry ~= GAP then
      text = lay_out(entry, write, depth + 1, rank)
    end
    parts[k] = k == 1 and text or separator .. text
  end
  return "[" .. table.concat(parts):gsub(" +\n", "\n") .. "]"
end

---@param array perigee.Array
---@return string
function printing.format(array)
  if array.size == 0 then return "[]" end
  local numbers = {}
  local list = gather(array, array.size > MOST_SHOWN, numbers)
  local write = math.type(numbers[1]) == "float" and real_writer(numbers, array.dtype) or tostring
  local width = 0
  for _, value in ipairs(numbers) do
    width = math.max(width, #write(value))
  end
  return lay_out(list, function(value)
    local text = write(value)
    return (" "):rep(width - #text) .. text
  end, 1, #array.shape)
end

return printing
