local Model = require "spec.runtime.model"
local child = require "spec.support.child"
local perigee = require "perigee"
local support = require "spec.runtime.support"

local moved, on = support.moved, support.on

local function call(operation)
  return operation[1](table.unpack(operation, 2))
end

local function play(model, devices, steps, depth)
  for _ = 1, steps do
    local kind = math.random(12)
    if kind <= 5 then
      on(Model.pick(devices), call, model:operation())
    elseif kind == 6 then
      call(model:operation())
    elseif kind <= 8 then
      model:touch()
    elseif kind == 9 then
      local view = model:view()
      assert.equal(Model.sum(view), on(Model.pick(devices), view.array.sum, view.array))
    elseif kind == 10 then
      model:check(model:view())
    elseif kind == 11 then
      model:view().array:to(Model.pick(devices))
    elseif depth < 3 then
      local clauses = { device = Model.pick(devices) }
      for _, clause in ipairs { "input", "output", "inout", "nocopy" } do
        if math.random(2) == 1 then clauses[clause] = { model:view().array } end
      end
      perigee.offload(clauses, play, model, devices, 6, depth + 1)
    end
  end
end

describe("random programs equal plain tables", function()
  for seeds, devices in pairs {
    [40] = { "cpu", "checking:1", "checking:2" },
    [5] = { "serial", "opencl:1", "opencl:2" },
  } do
    it("on " .. table.concat(devices, ", ") .. support.tag(devices[2]), function()
      for seed = 1, seeds do
        local model = Model.new(seed)
        play(model, devices, 80, 0)
        model:check_all()
      end
    end)
  end
end)

for _, pair in ipairs { { "checking:1", "checking:2" }, { "opencl:1", "opencl:2" } } do
  local first, second = table.unpack(pair)

  describe("bytes moved for " .. first .. support.tag(first), function()
    local a
    before_each(function()
      a = perigee.random({ 100, 200 }, { seed = 1, device = "cpu" })
    end)

    it("are none in a resident loop", function()
      a:to(first)
      assert.same(
        { 0, 0 },
        moved(function()
          for _ = 1, 10 do
            a:assign(a + 2 * a)
          end
        end)
      )
    end)

    it("are none for what is only overwritten", function()
      assert.same(
        { 0, 0 },
        moved(function()
          on(first, a.fill, a, 1)
        end)
      )
    end)

    it("are one row when the host changes one row", function()
      a:to(first)
      assert.same(
        { 200 * 8, 0 },
        moved(function()
          for j = 1, 200 do
            a[7][j] = j
          end
          a:to(first)
        end)
      )
      assert.equal(1, perigee.report().transfers)
    end)

    it("are one rectangle when a device changes one", function()
      local box = a:slice({ 11, 20 }, { 31, 60 })
      on(first, box.fill, box, 5)
      assert.same(
        { 0, 10 * 30 * 8 },
        moved(function()
          a:totable()
        end)
      )
      assert.equal(1, perigee.report().transfers)
    end)

    it("leave out what is valid already", function()
      a:slice({ 1, 60 }, { 1, 100 }):to(first)
      assert.same(
        { (60 * 100 - 20 * 50) * 8, 0 },
        moved(function()
          a:slice({ 41, 100 }, { 51, 150 }):to(first)
        end)
      )
    end)

    it("are only the box between two devices", function()
      a:to(second)
      local column = a:slice({}, 3)
      on(first, column.fill, column, 5)
      assert.same(
        { 100 * 8, 100 * 8 },
        moved(function()
          a:to(second)
        end)
      )
      assert.equal(500, on(second, column.sum, column))
    end)

    it("are exact for a box of a reshaped vector", function()
      local column = perigee.zeros(3000, { device = "cpu" }):reshape({ 1000, 3 }):slice({}, 2)
      assert.same(
        { 1000 * 8, 0 },
        moved(function()
          column:to(first)
        end)
      )
    end)

    it("are one block for an element, and each byte once for a loop", function()
      local long = perigee.full(100000, 2, { device = first })
      assert.same(
        { 0, 65536 },
        moved(function()
          assert.equal(2, long[50000])
        end)
      )
      assert.same(
        { 0, 800000 - 65536 },
        moved(function()
          local sum = 0
          for i = 1, #long do
            sum = sum + long[i]
          end
          assert.equal(200000, sum)
        end)
      )
      assert.equal(12, perigee.report().transfers)
    end)
  end)
end

describe("coherence", function()
  after_each(support.settle)

  it("moves nothing between cpu and serial", function()
    local a = perigee.zeros(1000, { device = "cpu" })
    assert.same(
      { 0, 0 },
      moved(function()
        assert.equal(1000, on("serial", a.sum, on("cpu", a.add, a, 1)))
      end)
    )
  end)

  it("stays right, and stops making boxes, under scattered writes", function()
    local n = 200000
    local a = perigee.full(n, 1, { device = "checking:1" })
    for i = 1, n // 2 do
      a[i * 7919 % (n // 2) * 2 + 1] = 3
    end
    moved(function()
      assert.equal(2 * n, on("checking:1", a.sum, a))
    end)
    assert.is_true(perigee.report().transfers < 10)
  end)

  it("keeps the elements between those of a view too intricate for boxes", function()
    local a = perigee.full(10007, 1, { device = "checking:1" })
    local sparse = a:slice { 1, 10007, 3 }
    on("checking:2", sparse.fill, sparse, 0)
    assert.equal(10007 - #sparse, on("cpu", a.sum, a))
  end)

  for _, operation in ipairs { "alloc", "copy", "launch" } do
    it("loses nothing when a device fails to " .. operation, function()
      local a = perigee.full(100, 1, { device = "checking:1" })
      local b = perigee.full(100, 2, { device = "cpu" })
      support.mischief("checking:2", operation, { failures = 1e9 })
      assert.fails(function()
        on("checking:2", a.add, a, 5, b)
      end, "checking:2")
      support.mischief("checking:2", operation, {})
      assert.equal(
        300,
        on("checking:2", function()
          return (a + b):sum()
        end)
      )
    end)
  end

  it("keeps a device's values when a copy from it fails", function()
    local a = perigee.full(100, 7, { device = "checking:1" })
    support.mischief("checking:1", "copy", { failures = 1 })
    assert.fails(function()
      return a[1]
    end, "cannot copy")
    assert.equal(7, a[1])
  end)

  it("evicts from a full device, and refuses what can never fit", function()
    local output = child.output(child.lua(
      [[
      local perigee = require "perigee"
      local blocks = {}
      perigee.offload({device = "checking"}, function()
        for i = 1, 20 do blocks[i] = perigee.full(20000, i) end
        for i = 2, 20 do blocks[i]:add(blocks[i - 1], blocks[i]) end
        print(pcall(perigee.zeros, 200000))
      end)
      for i = 1, 20 do assert(blocks[i]:sum() == 20000 * i * (i + 1) / 2) end
    ]],
      { env = { PERIGEE_CHECKING_MEMORY = 1000000 } }
    ))
    assert.matches("^false.*not enough memory on checking:1 for 1600000 bytes", output)
  end)

  it("has no checking device unless asked", function()
    local env = { PERIGEE_CHECKING = false }
    local result = child.lua('require("perigee").device "checking"', { env = env })
    assert.matches("no device matches", result.err)
  end)
end)
