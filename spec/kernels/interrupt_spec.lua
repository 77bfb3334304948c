local child = require "spec.support.child"
local host = require "spec.support.host"

-- Functions that run for days on the array `a`.
local ENDLESS = {
  ["a while"] = "function(a) while a[1] >= 0 do a[2] = a[2] + 1 end end",
  ["a long sum"] = [[function(a)
    local sum = a[1]
    for i = 1, 1 << 60 do sum = sum + i % 7 end
    return sum
  end]],
  ["a while in the lanes of the last thread alone"] = [[function(a)
    for i = 1, #a do
      local x = a[i]
      while i > #a - 100 and x >= 0 do x = x + 1 end
      a[i] = x
    end
  end]],
  ["passes over an array"] = [[function(a)
    for _ = 1, 1 << 60 do
      for i = 2, #a do a[i] = a[i - 1] + 1 end
    end
  end]],
  ["small parallel loops"] = [[function(a)
    while a[1] >= 0 do
      for i = 1, #a // 1000 do a[i] = a[i] + 1 end
    end
  end]],
}

local LAUNCHES = [[function(a)
  while a[1] >= 0 do
    for i = 1, #a do a[i] = a[i] + 1 end
  end
end]]

local function interrupt(body, device, call)
  local script = [[
    local perigee = require "perigee"
    local kernel, a = perigee.kernel(%s):on %q, perigee.zeros(200000)
    local system, future = require "spec.support.system", nil
    local function start() system.interrupt_after(1) %s end
    local message = select(2, pcall(start)):match "interrupted!"
    print(message, future and select(2, pcall(future.wait, future)))
    print(perigee.kernel(function(v) return #v end):on %q(a), future or a:min() >= 0)]]
  script = script:format(body, device, call or "kernel(a)", device)
  return child.output(child.lua(script, { seconds = 60 }))
end

describe("Ctrl-C #interpreter", function()
  local STOPPED = "interrupted!\tnil\n200000\ttrue\n"

  for name, body in pairs(ENDLESS) do
    it("stops " .. name .. ", once", function()
      assert.equal(STOPPED, interrupt(body, "cpu"))
    end)
  end

  it("stops a kernel in a coroutine", function()
    local call = "coroutine.wrap(function() kernel(a) end)()"
    assert.equal(STOPPED, interrupt(LAUNCHES, "serial", call))
  end)

  it("stops a kernel on OpenCL between launches", function()
    assert.equal(STOPPED, interrupt(LAUNCHES, "opencl"))
  end)

  it("stops a spawned kernel when it ends a wait", function()
    local output = interrupt(LAUNCHES, "cpu", "future = kernel:spawn(a) future:wait()")
    assert.matches("^interrupted!\t.*the kernel was interrupted", output)
  end)
end)

describe("a long kernel", function()
  it("is stopped by a host's cancellation", function()
    local source = "return select(2, pcall(perigee.kernel(%s):on 'cpu', perigee.zeros(9)))"
    local outcome = host.run { source = source:format(ENDLESS["a while"]), cancel_after = 0.2 }
    assert.matches("cancelled by the host", outcome[1].result)
  end)

  it("is not stopped by a debugger's hook", function()
    local count = require("perigee")
      .kernel(function(n)
        local x = 0
        while x < n do
          x = x + 1
        end
        return x
      end)
      :on "cpu"
    count(1)
    local hook, mask, every = debug.gethook()
    debug.sethook(function() end, "crl", 1)
    local ok, result = pcall(count, 3000000)
    debug.sethook(hook, mask, every)
    assert.same({ true, 3000000 }, { ok, result })
  end)
end)
