-- Runs a function as a kernel on arrays and as plain Lua on tables, and compares everything.
local assert = require "luassert"
local perigee = require "perigee"

local oracle = {}

local function build(shape, dimension, element, ...)
  local list = {}
  for k = 1, shape[dimension] do
    list[k] = dimension < #shape and build(shape, dimension + 1, element, k, ...) or element(k, ...)
  end
  return list
end

-- An argument that is an array in the kernel. Without `element` it has seeded random values.
function oracle.array(shape, dtype, element)
  shape, dtype = type(shape) == "table" and shape or { shape }, dtype or "f64"
  local state = #shape + shape[1]
  local function draw()
    state = state * 6364136223846793005 + 1442695040888963407
    local bits = state >> 40
    return dtype == "u8" and bits % 256
      or dtype:sub(1, 1) == "i" and bits % 201 - 100
      or bits / 2 ^ 22 - 2
  end
  return { shape = shape, dtype = dtype, values = build(shape, 1, element or draw) }
end

local function compare(expected, actual, tolerance, path)
  if type(expected) == "table" then
    for k = 1, math.max(#expected, #actual) do
      compare(expected[k], actual[k], tolerance, path .. "[" .. k .. "]")
    end
    return
  end
  local agree = expected == actual or expected ~= expected and actual ~= actual
  if not agree and math.type(expected) == "float" and math.type(actual) == "float" then
    agree = math.abs(expected - actual) <= tolerance * math.max(1, math.abs(expected))
  end
  if not agree then error(("%s: expected %q, got %q"):format(path, expected, actual), 0) end
end

local function copy(values)
  if type(values) ~= "table" then return values end
  local list = {}
  for k, value in ipairs(values) do
    list[k] = copy(value)
  end
  return list
end

-- Floats may differ by `tolerance`; a result's type may not. Returns the kernel's explanation.
function oracle.within(tolerance, kernel, ...)
  local given, plain, arrays = table.pack(...), {}, {}
  for k = 1, given.n do
    local value = given[k]
    plain[k], arrays[k] = value, value
    if type(value) == "table" and value.shape then
      plain[k] = copy(value.values)
      arrays[k] = #plain[k] > 0 and perigee.array(plain[k], value.dtype)
        or perigee.zeros(value.shape, value.dtype)
    end
  end
  local explanation = kernel:explain(table.unpack(arrays, 1, given.n))
  local expected = table.pack(kernel.body(table.unpack(plain, 1, given.n)))
  local actual = table.pack(kernel(table.unpack(arrays, 1, given.n)))
  assert.equal(expected.n, actual.n, "the number of results")
  for k = 1, expected.n do
    compare(expected[k], actual[k], tolerance, "result " .. k)
    if type(expected[k]) == "number" then
      assert.equal(math.type(expected[k]), math.type(actual[k]), "the type of result " .. k)
    end
  end
  for k = 1, given.n do
    if plain[k] ~= arrays[k] and plain[k] == plain[k] then
      compare(plain[k], arrays[k]:totable(), tolerance, "argument " .. k)
    end
  end
  return explanation
end

function oracle.same(kernel, ...)
  return oracle.within(0, kernel, ...)
end

return oracle
