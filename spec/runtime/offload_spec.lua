local child = require "spec.support.child"
local perigee = require "perigee"
local support = require "spec.runtime.support"

local moved = support.moved

local function on_host(value)
  return perigee.full(1000, value, { device = "cpu" })
end

for _, device in ipairs { "checking:1", "opencl:1" } do
  describe("an offload region on " .. device .. support.tag(device), function()
    for clause, expected in pairs {
      input = { 8000, 0 },
      output = { 0, 8000 },
      inout = { 8000, 8000 },
      nocopy = { 0, 0 },
    } do
      it("moves what " .. clause .. " says", function()
        local a = on_host(1)
        assert.same(
          expected,
          moved(function()
            perigee.offload({ device = device, [clause] = { a } }, a.fill, a, 2)
          end)
        )
        assert.equal(2000, a:sum())
      end)

      it("computes the same under " .. clause, function()
        local a = on_host(1)
        perigee.offload({ device = device, [clause] = a }, a.add, a, 2, a)
        assert.same({ 3, 3 }, { a[1], a[1000] })
      end)
    end

    it("passes arguments and results, and nests", function()
      local outside = perigee.device()
      local results = table.pack(perigee.offload({ device = device }, function(x)
        local inner = perigee.offload({ device = "serial" }, perigee.device)
        return x, nil, inner.id, perigee.device().id, perigee.offload({}, perigee.device).id
      end, 42))
      assert.same({ 42, nil, "serial", device, device, n = 5 }, results)
      assert.equal(outside, perigee.device())
    end)

    it("loses nothing to an error, and passes it on unchanged", function()
      local a, problem, outside = on_host(1), {}, perigee.device()
      local ok, caught = coroutine.resume(coroutine.create(function()
        perigee.offload({ device = device, inout = { a } }, function()
          a:fill(5)
          error(problem)
        end)
      end))
      assert.is_false(ok)
      assert.equal(problem, caught)
      assert.equal(outside, perigee.device())
      assert.equal(5, a[17])
    end)
  end)
end

describe("perigee.offload", function()
  it("lets its body close an output", function()
    local a = on_host(1)
    assert.has_no.errors(function()
      perigee.offload({ device = "checking", output = { a } }, a.close, a)
    end)
  end)

  it("refuses bad input before it moves or runs anything", function()
    local a, closed = on_host(1), on_host(1)
    closed:close()
    local function refuses(clauses, body, text)
      assert.same(
        { 0, 0 },
        moved(function()
          assert.fails(function()
            perigee.offload(clauses, body)
          end, text)
        end)
      )
    end
    refuses({ device = "checking", inputs = { a } }, error, 'did you mean "input"')
    refuses({ device = "checking", input = { a }, output = { 1 } }, error, "list of arrays")
    refuses({ device = "checking", input = { a, closed } }, error, "closed array")
    refuses({ device = "checking", input = { a } }, nil, "the body is missing")
    refuses({ device = "nowhere" }, error, "no device matches")
  end)
end)

describe("the report", function()
  it("counts by label, and starts again", function()
    local a = on_host(1)
    perigee.reset_report()
    perigee.offload({ device = "checking", input = { a } }, function()
      a:add(1, a)
      a:add(1, a)
    end)
    perigee.offload({ device = "checking", output = { a }, label = "last\n" }, a.fill, a, 0)
    local report = perigee.report()
    assert.equal(3, report.launches)
    assert.equal(2, report.by_label.add.launches)
    assert.equal(8000, report.by_label.offload.bytes_to_device)
    assert.equal(8000, report.by_label["last\n"].bytes_to_host)
    assert.is_true(report.seconds > 0)
    assert.matches(" 8000 +8000 [^\n]*%(total%)$", tostring(report))
    assert.matches("last?", tostring(report), 1, true)
    perigee.reset_report()
    assert.same({}, perigee.report().by_label)
  end)

  local script = [[
    local perigee = require "perigee"
    local a = perigee.zeros(1000, {device = "cpu"})
    perigee.offload({device = "checking", input = {a}}, a.fill, a, 1)
    coroutine.wrap(function()
      local _ = a[1]
    end)()
  ]]
  local function log(level, ending)
    local result = child.lua(script .. (ending or ""), { env = { PERIGEE_REPORT = level } })
    assert.equal("", child.output(result))
    return result.err
  end
  local summary = "8000 +8000 [^\n]*%(total%)\n$"
  local region = "child.lua:3: region on checking:1: 1 launches, 8000 bytes to device, 0 bytes"
  local transfer = "child.lua:5: host: 8000 bytes from checking:1 to host, %d"

  it("is silent unless PERIGEE_REPORT asks", function()
    assert.equal("", log(false))
  end)

  it("is printed once at level 1, also after os.exit", function()
    for _, ending in ipairs { "", "os.exit(0)", "os.exit(0, true)" } do
      local text = log(1, ending)
      assert.matches("^perigee: report\n.*" .. summary, text)
      assert.equal(1, select(2, text:gsub("total", "")))
    end
  end)

  it("has a line for each region at level 2, and for each transfer at level 3", function()
    assert.matches(region, log(2))
    assert.no.matches(transfer, log(2))
    assert.matches(region .. ".*" .. transfer .. ".*" .. summary, log(3))
  end)
end)
