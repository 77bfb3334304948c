-- Random programs over overlapping views, carried out on arrays and on plain tables alike.
local assert = require "luassert"
local perigee = require "perigee"

local Model = {}
Model.__index = Model

-- Each storage is made with the first shape, and is also seen through the others.
local FAMILIES = {
  { { 6, 8, 5 }, { 12, 20 }, { 240 }, { 2, 3, 4, 10 } },
  { { 360 }, { 18, 20 }, { 6, 6, 10 } },
  { { 15, 16 }, { 15, 4, 4 }, { 240 } },
}

local function flatten(values, into)
  if type(values) == "number" then
    into[#into + 1] = values
  else
    for _, value in ipairs(values) do
      flatten(value, into)
    end
  end
  return into
end

-- Integers, so that every device gives the same bits.
function Model.new(seed)
  math.randomseed(seed)
  local model = setmetatable({ seed = seed, storages = {} }, Model)
  for i, shapes in ipairs(FAMILIES) do
    local array = perigee.random(shapes[1], { seed = i, dtype = "i64", high = 99, device = "cpu" })
    model.storages[i] = { array = array, shapes = shapes, values = flatten(array:totable(), {}) }
  end
  return model
end

function Model.pick(list)
  return list[math.random(#list)]
end

-- Somewhere to put `lengths` in `shape`, or nil. Other dimensions get a single index.
local function place(lengths, shape)
  local ranges, placed = {}, 0
  for d, size in ipairs(shape) do
    local length = lengths[placed + 1]
    if length and (#shape - d < #lengths - placed or math.random(2) == 1) then
      if length > size then return nil end
      local step = 2 * length - 1 <= size and math.random(5) == 1 and 2 or 1
      local first = math.random(size - (length - 1) * step)
      ranges[d], placed = { first, first + (length - 1) * step, step }, placed + 1
    else
      ranges[d] = math.random(size)
    end
  end
  return placed == #lengths and ranges or nil
end

local function cells_of(ranges, shape)
  local cells = { 0 }
  for d, range in ipairs(ranges) do
    range = type(range) == "table" and range or { range, range, 1 }
    local inner = {}
    for _, cell in ipairs(cells) do
      for i = range[1], range[2], range[3] do
        inner[#inner + 1] = cell * shape[d] + i - 1
      end
    end
    cells = inner
  end
  return cells
end

function Model.lengths()
  local lengths, rank = {}, math.random(3)
  for d = 1, rank do
    lengths[d] = math.random(({ 200, 12, 6 })[rank])
  end
  return lengths
end

-- A view is an array, and the cells of a plain table that it stands for.
function Model:view(lengths)
  lengths = lengths or Model.lengths()
  while true do
    local storage = Model.pick(self.storages)
    local shape = math.random(2) == 1 and storage.shapes[1] or Model.pick(storage.shapes)
    local ranges = place(lengths, shape)
    if ranges then
      local array = storage.array:reshape(shape):slice(table.unpack(ranges))
      return { array = array, values = storage.values, cells = cells_of(ranges, shape) }
    end
  end
end

function Model.read(view)
  local values = {}
  for i, cell in ipairs(view.cells) do
    values[i] = view.values[cell + 1]
  end
  return values
end

function Model.write(view, value_at)
  for i, cell in ipairs(view.cells) do
    view.values[cell + 1] = value_at(i)
  end
end

function Model.sum(view)
  local sum = 0
  for _, value in ipairs(Model.read(view)) do
    sum = sum + value
  end
  return sum
end

-- Applies a random operation to the tables, and returns the call that does the same to the arrays.
function Model:operation()
  local lengths, kind = Model.lengths(), math.random(4)
  local out, a, b = self:view(lengths), self:view(lengths), self:view(lengths)
  local x, y, number = Model.read(a), Model.read(b), math.random(1000)
  if kind == 3 then x = Model.read(out) end
  Model.write(out, function(i)
    return ({ number, x[i], x[i] + number, x[i] - y[i] })[kind]
  end)
  return ({
    { out.array.fill, out.array, number },
    { out.array.assign, out.array, a.array },
    { out.array.add, out.array, number, out.array },
    { out.array.subtract, a.array, b.array, out.array },
  })[kind]
end

-- Reads or writes one element from the host.
function Model:touch()
  local view = self:view { 1 }
  if math.random(2) == 1 then return assert.equal(Model.read(view)[1], view.array[1], self.seed) end
  local number = math.random(1000)
  view.array[1], view.values[view.cells[1] + 1] = number, number
end

function Model:check(view)
  local actual = table.concat(flatten(view.array:totable(), {}), " ")
  assert.equal(table.concat(Model.read(view), " "), actual, "seed " .. self.seed)
end

function Model:check_all()
  for _, storage in ipairs(self.storages) do
    local actual = table.concat(flatten(storage.array:totable(), {}), " ")
    assert.equal(table.concat(storage.values, " "), actual, "seed " .. self.seed)
  end
end

return Model
