local child = require "spec.support.child"
local oracle = require "spec.kernels.oracle"
local perigee = require "perigee"

local array, same = oracle.array, oracle.same

local function kernel(body)
  return perigee.kernel(body):on "cpu"
end

local INTEGERS = { 0, 1, -1, 7, -7, 63, 64, -64, 1 << 53 | 1, math.maxinteger, math.mininteger }
local FLOATS = {
  0.0,
  -0.0,
  1.0,
  -2.5,
  7.25,
  2.0 ^ 53,
  2.0 ^ 63,
  -2.0 ^ 63,
  1e300,
  1 / 0,
  -1 / 0,
  0 / 0,
}

local function each_pair(first, second, visit)
  for _, a in ipairs(first) do
    for _, b in ipairs(second) do
      visit(a, b)
    end
  end
end

describe("the kernel language", function()
  it("has Lua's arithmetic and comparisons, on every mix of types", function()
    local operate = kernel(function(a, b)
      if b == 0 then return a + b, a / b end
      return a + b,
        a - b,
        a * b,
        a / b,
        a // b,
        a % b,
        -a,
        a < b,
        a <= b,
        a == b,
        a ~= b,
        a > b,
        math.min(a, b),
        math.max(a, b),
        math.abs(a),
        math.fmod(a, b)
    end)
    for _, first in ipairs { INTEGERS, FLOATS } do
      for _, second in ipairs { INTEGERS, FLOATS } do
        each_pair(first, second, function(a, b)
          same(operate, a, b)
        end)
      end
    end
  end)

  it("has Lua's bitwise operators", function()
    local operate = kernel(function(a, b)
      return a & b,
        a | b,
        a ~ b,
        ~a,
        a << b,
        a >> b,
        a << 3,
        a >> 3,
        1 << b,
        a % 8,
        a // 8,
        math.ult(a, b)
    end)
    each_pair(INTEGERS, INTEGERS, function(a, b)
      same(operate, a, b)
    end)
    same(operate, 12.0, 2.0)
  end)

  it("has the math library", function()
    local sqrt = math.sqrt
    local compute = kernel(function(x)
      return sqrt(x),
        math.exp(x),
        math.log(x),
        math.log(x, 2),
        math.log(x, 10),
        math.log(x, 3),
        math.sin(x),
        math.cos(x),
        math.tan(x),
        math.asin(x),
        math.acos(x),
        math.atan(x),
        math.atan(x, -2),
        math.deg(x) + math.rad(x) + math.pi,
        x ^ 1.5,
        x ^ 3
    end)
    local round = kernel(function(x)
      return math.floor(x), math.ceil(x), math.tointeger(x), math.huge, math.modf(x)
    end)
    for _, x in ipairs { 0.3, -2.5, 8.0, 0.0, 5 } do
      oracle.within(1e-15, compute, x)
      same(round, x)
    end
  end)

  it("takes zero as true, and gives and/or their values", function()
    local choose = kernel(function(flag, x, absent)
      local scale = absent or 2
      return flag and x or -x,
        x and 1 or 0,
        not flag,
        flag == true,
        absent == nil,
        scale,
        flag and x
    end)
    same(choose, true, 0)
    same(choose, false, 0)
    same(choose, true, 1.5, 4)
  end)

  it("follows a variable whose type depends on the path", function()
    local follow = kernel(function(a, n)
      local sum, largest, least, x = 0, 0, nil, 3
      for i = 1, n do
        sum, largest = sum + a[i], math.max(largest, a[i])
        if not least or a[i] < least then least = a[i] end
        x = i % 5 == 0 and x / 2 or x * 3037000500
      end
      return sum, largest, least, x, x // 2
    end)
    for _, n in ipairs { 0, 1, 4, 5, 9 } do
      same(follow, array(9), n)
    end
  end)

  it("runs every form of for", function()
    local count = kernel(function(start, limit, step)
      local n, last = 0, nil
      for i = start, limit, step do
        n, last = n + 1, i
      end
      return n, last
    end)
    for _, range in ipairs {
      { 1, 10, 3 },
      { 10, 1, -4 },
      { 5, 4, 1 },
      { 1, 3.5, 1 },
      { 3, 0.5, -1 },
      { 0, 1, 0.1 },
      { 1.0, 0, -0.25 },
      { 2.0, 1, 1 },
      { math.maxinteger - 2, math.huge, 1 },
      { math.mininteger, math.maxinteger, 1 << 62 },
    } do
      same(count, table.unpack(range))
    end
  end)

  it("has while, repeat, break, goto and early returns", function()
    local search = kernel(function(a, wanted)
      local steps = 0
      for i = 1, #a do
        if a[i] < 0 then goto continue end
        local n = a[i] + 1
        while n ~= 1 do
          repeat
            n, steps = n % 2 == 0 and n // 2 or 3 * n + 1, steps + 1
            if n == wanted then return i, steps end
          until n % 2 == 1
          if n > 5000 then break end
        end
        ::continue::
      end
      if wanted < 0 then return end
      return false, steps, 0.5
    end)
    for _, wanted in ipairs { 40, 1111, -1, 1 } do
      same(search, array(30, "i32"), wanted)
    end
  end)

  it("inlines other functions and kernels, with all their results", function()
    local function order(a, b)
      if a > b then return b, a end
      return a, b
    end
    local helpers = { span = kernel(function(low, high)
      return high - low
    end) }
    same(
      kernel(function(a, f)
        local offset = #a
        local function shifted(x)
          return x + offset
        end
        for i = 2, #a do
          a[i] = shifted(helpers.span(order(a[i], f(a[i - 1]))))
        end
        return order(a[1], a[#a])
      end),
      array(20),
      math.abs
    )
  end)

  it("has views of any rank, and strided ones", function()
    same(
      kernel(function(a)
        for i = 1, #a do
          local plane = a[i]
          for j = 1, #plane do
            local row = j % 2 == 0 and plane[j] or a[1][1]
            plane[j][2][#row[1]] = row[1][1] + #row
          end
        end
      end),
      array { 3, 4, 2, 5 }
    )
    local matrix = perigee.array { { 1, 2, 3 }, { 4, 5, 6 } }
    kernel(function(column, whole)
      for i = 1, column.shape[1] do
        column:set(i, whole:get(i, whole.shape[2]) * 10)
      end
    end)(matrix:slice({}, 1), matrix)
    assert.same({ { 30, 2, 3 }, { 60, 5, 6 } }, matrix:totable())
  end)

  it("has private scratch, so that a shopper is a kernel", function()
    local side = 6
    local shop = kernel(function(receipts, fills)
      for shopper = 1, #receipts do
        local a, b = perigee.scratch { side, side }, perigee.scratch({ side, side }, "f32")
        for i = 1, side do
          for j = 1, side do
            a[i][j], b[i][j] = a[i][j] + fills[shopper], i + j
          end
        end
        local total = 0.0
        for i = 1, side do
          for j = 1, side do
            for k = 1, side do
              total = total + a[i][k] * b[k][j]
            end
          end
        end
        receipts[shopper] = total
      end
    end)
    assert.matches(
      "for shopper %b(): parallel over threads",
      same(shop, array(400), array(400, "i32"))
    )
    side = 9
    same(shop, array(3), array(3, "i32"))
  end)

  it("sees a captured number or array change, and a helper edited", function()
    local scale, target, config = 2, perigee.zeros(2), { shift = 1 }
    local function helper(x)
      return x
    end
    local fill = kernel(function()
      target[1] = helper(scale) + config.shift
    end)
    fill()
    assert.equal(3, target[1])
    scale, target, config.shift = 2.5, perigee.zeros(1), 10
    fill()
    assert.equal(12.5, target[1])
    helper = function(x)
      return -x
    end
    fill()
    assert.equal(7.5, target[1])
  end)

  it("computes in f32 on f32 arrays, but accumulates in f64", function()
    local function f32(x)
      return (string.unpack("f", string.pack("f", x)))
    end
    local product, mixed, sum = kernel(function(single, double)
      local total = 0.0
      for i = 1, #single do
        total = total + single[i]
      end
      return single[1] * 0.7, single[1] * double[1], total
    end)(perigee.full(100000, 0.1, "f32"), perigee.full(1, 0.7))
    assert.equal(f32(f32(0.1) * f32(0.7)), product)
    assert.equal(f32(0.1) * 0.7, mixed)
    assert.close(100000 * f32(0.1), sum, 1e-12)
  end)

  it("runs in f32 alone on a device without f64, or says that it cannot", function()
    child.output(child.lua(
      [[
      local perigee = require "perigee"
      local scale = perigee.kernel(function(a, by)
        local sum = 0.0
        for i = 1, #a do
          a[i] = a[i] * by
          sum = sum + a[i]
        end
        return sum, by
      end):on "checking"
      local sum, by = scale(perigee.full(10, 2, "f32"), 0.1)
      assert(by == string.unpack("f", string.pack("f", 0.1)) and math.abs(sum - 2) < 1e-6)
      assert(
        select(
          2, pcall(scale, perigee.zeros(1), 2)
        ):find "needs f64, which the device checking:1 lacks"
      )
    ]],
      { env = { PERIGEE_CHECKING_SINGLE = "1" } }
    ))
  end)

  it("ignores surplus arguments, and works on stripped and loaded chunks", function()
    local body = load "local a = ...; return function(x) return x * a end"(3)
    assert.equal(6, kernel(body)(2, "surplus", {}))
    assert.equal(
      5,
      kernel(load(string.dump(function(x)
        return x + 1
      end, true)))(4)
    )
  end)

  it("works in the REPL", function()
    local input = 'p = require "perigee"\nk = p.kernel(function(x)\nreturn x * x\nend)\n=k(12)\n'
    assert.matches("144", child.output(child.with_perigee({ "lua5.4", "-i" }, { input = input })))
  end)

  it("prints, closes, and keeps no array alive", function()
    local weak = setmetatable({}, { __mode = "v" })
    local first <close> = kernel(function(a)
      return a[1]
    end)
    weak[1] = perigee.zeros(1)
    first(weak[1])
    collectgarbage()
    assert.is_nil(weak[1])
    assert.matches("^kernel .*language_spec.lua:%d+ on cpu$", tostring(first))
    first:close()
    assert.fails(function()
      first()
    end, "closed")
  end)
end)
