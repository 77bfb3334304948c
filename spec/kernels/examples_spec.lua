local child = require "spec.support.child"

local function output(...)
  return child.output(child.script { ... })
end

describe("the kernel examples", function()
  it("find the area of the Mandelbrot set", function()
    local area =
      output("run_mandelbrot.lua", "--size", "300", "--iterations", "1000"):match "about (%S+)"
    assert.within(1.5066, tonumber(area), 0.02)
  end)

  it("find the temperature at the centre of a plate, or say that they have not", function()
    local text = output("run_heat.lua", "--size", "31", "--tolerance", "1e-9", "--explain")
    assert.matches("parallel.*\nconverged.*centre is at 0.2500", text)
    assert.matches("^NOT converged", output("run_heat.lua", "--sweeps", "3"))
  end)

  it("move only the triangle", function()
    local text = output("run_triangle.lua", "--size", "8", "--device", "opencl")
    assert.matches("^" .. 8 * (16 + 6 + 4 + 2) .. " of the matrix's 512 bytes.*Lua is 0\n", text)
  end)

  it("conserve energy with their own integrator", function()
    local change =
      output("run_integrator.lua", "--cells", "2", "--steps", "200"):match "change of (%S+)"
    assert.is_true(tonumber(change) > 0 and tonumber(change) < 1e-4)
  end)

  it("refuse a bad option without a traceback", function()
    local result = child.script { "run_heat.lua", "--size", "0" }
    assert.matches("must be a positive whole number", result.err)
    assert.is_nil(result.err:find "traceback")
  end)
end)
