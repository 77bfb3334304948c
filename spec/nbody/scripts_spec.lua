local child = require "spec.support.child"
local paths = require "spec.support.paths"

describe("run_nbody.lua", function()
  local function kinetic_energy(output)
    return tonumber(output:match "kinetic energy per body%s+(%S+)")
  end

  it("runs from any folder with no environment, under whatever `lua` is", function()
    local command = {
      "lua",
      paths.root .. "/scripts/run_nbody.lua",
      "--cells",
      12,
      "--as-published",
    }
    local env = {
      LUA_PATH = false,
      LUA_CPATH = false,
    }
    local output = child.output(child.run(command, { folder = "/", env = env }))
    assert.within(13.3, kinetic_energy(output), 0.05)
    assert.matches("pairs a second", output)
  end)

  it("gives the same physics on the cpu and on OpenCL", function()
    local found = {}
    for k, device in ipairs { "cpu", "opencl" } do
      local output = child.output(child.script {
        "run_nbody.lua",
        "--cells",
        7,
        "--device",
        device,
      })
      assert.matches("device " .. device, output)
      found[k] = kinetic_energy(output)
    end
    assert.close(found[1], found[2], 1e-4)
    assert.is_true(found[1] < 0.2)
  end)
end)

describe("run_melt.lua", function()
  it("prints the melt's values and where the time went", function()
    local output = child.output(child.script { "run_melt.lua", "--cells", 6, "--steps", 100 })
    assert.matches("0%s+1%.440000%s+%-6%.7733", output)
    assert.within(0.75, tonumber(output:match "\n%s+100%s+(%S+)"), 0.05)
    assert.matches("search %(%d+ lists%)", output)
  end)
end)
