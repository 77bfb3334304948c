local child = require "spec.support.child"
local files = require "spec.support.files"
local paths = require "spec.support.paths"
local perigee = require "perigee"

describe("devices", function()
  it("lists the CPU first, with every field", function()
    local all = perigee.devices()
    assert.same({ "cpu", "serial", 1 }, { all[1].id, all[2].id, all[2].units })
    for _, device in ipairs(all) do
      assert.equal(device, perigee.device(device.id))
      assert.is_true(device.units >= 1 and device.memory > 0 and #device.name > 0)
      assert.is_boolean(device.f64)
      assert.truthy(tostring(device):find(device.name, 1, true))
    end
  end)

  it("has OpenCL devices of both shapes for the specs", function()
    local first, second = perigee.device "opencl:cpu:1", perigee.device "opencl:cpu:2"
    assert.same({ "opencl", 1, 64 }, { first.backend, first.group_size, second.group_size })
  end)

  it("counts the matching devices from 1", function()
    assert.equal(perigee.device "opencl:1", perigee.device "opencl")
    assert.equal(perigee.device "opencl:cpu:1", perigee.device "opencl:cpu")
    assert.equal(perigee.device "cpu", perigee.device(perigee.device "cpu"))
  end)

  it("lists the devices when a selector matches none", function()
    for _, selector in ipairs {
      "",
      "cuda",
      "CPU",
      "opencl:0",
      "opencl:-1",
      "opencl:",
      "opencl:99",
      "opencl:1x",
      "opencl:cpu:99999999999999999999",
      "gpu:99",
    } do
      assert.fails(function()
        perigee.device(selector)
      end, "no device matches", "serial (cpu", "opencl:1 (")
    end
    assert.fails(function()
      perigee.device(1)
    end, "selector")
  end)

  local function default_device(env)
    return child.lua([[io.write(require("perigee").device().id)]], { env = env })
  end

  it("follows PERIGEE_DEVICE", function()
    assert.equal("opencl:2", child.output(default_device { PERIGEE_DEVICE = "opencl:2" }))
    assert.matches("PERIGEE_DEVICE: no device", default_device { PERIGEE_DEVICE = "abacus" }.err)
  end)

  it("prefers the CPU to an OpenCL driver for it", function()
    local default = perigee.device(child.output(default_device { PERIGEE_DEVICE = false }))
    assert.is_true(default.id == "cpu" or default.kind == "gpu")
  end)

  it("works with no OpenCL driver", function()
    local empty <close> = files.temporary()
    local source = [[
      for _, device in ipairs(require("perigee").devices()) do io.write(device.id, " ") end]]
    local env = { OCL_ICD_VENDORS = empty.path, PERIGEE_CHECKING = false }
    assert.equal("cpu serial ", child.output(child.lua(source, { env = env })))
  end)

  it("follows OMP_NUM_THREADS and the affinity", function()
    local source = [[
      local perigee = require "perigee"
      io.write(perigee.device("cpu").units, " ", perigee.topology().threads)]]
    assert.matches("^5 ", child.output(child.lua(source, { env = { OMP_NUM_THREADS = 5 } })))
    local first = files.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%d+)"
    local pinned = { under = { "taskset", "-c", first }, env = { OMP_NUM_THREADS = false } }
    assert.equal("1 1", child.output(child.lua(source, pinned)))
  end)

  it("follows PERIGEE_SIMD", function()
    local source = [[io.write(require("perigee").device("cpu").simd)]]
    for _, simd in ipairs(require("spec.support.devices").instruction_sets) do
      assert.equal(simd, child.output(child.lua(source, { env = { PERIGEE_SIMD = simd } })))
    end
    local refused = child.lua(source, { env = { PERIGEE_SIMD = "mmx" } })
    assert.matches('PERIGEE_SIMD is "mmx"', refused.err)
  end)

  it("describes the machine", function()
    local topology = perigee.topology()
    assert.is_true(topology.threads >= topology.cores and topology.cores >= topology.packages)
    assert.is_true(topology.packages >= 1 and topology.numa_nodes >= 1)
    assert.matches("cores: " .. topology.cores, tostring(topology))
  end)

  it("has a wall clock", function()
    local start = perigee.clock()
    os.execute "sleep 0.05"
    assert.is_true(perigee.clock() - start >= 0.05)
  end)

  it("are listed by a script that runs from anywhere, under any Lua", function()
    local elsewhere <close> = files.temporary()
    local options = {
      folder = elsewhere.path,
      env = { LUA_PATH_5_4 = false, LUA_CPATH_5_4 = false, PERIGEE_DEVICE = "serial" },
    }
    local script = paths.root .. "/scripts/devices.lua"
    for _, lua in ipairs { "lua5.4", "lua" } do
      local listing = child.output(child.with_perigee({ lua, script }, options))
      assert.matches("%* serial.*opencl:1.*cores", listing)
      local refused = child.with_perigee({ lua, script, "--it's wrong" }, options)
      assert.equal(1, refused.code)
      assert.matches("--it's wrong", refused.err, 1, true)
    end
  end)
end)
