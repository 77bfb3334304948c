-- Devices, the machine that they are in, and the clock.
local core = require "perigee.core"
require "perigee.errors"

local perigee = {}

---Every device: "cpu", "serial", and then each device of each OpenCL driver.
---@return perigee.Device[]
function perigee.devices()
  return core.device.all()
end

---The device that a selector names: "cpu", "serial", "gpu", "opencl", "opencl:2", "opencl:cpu" or
---"opencl:gpu:1". With none, the device on which work would run by default.
---@param selector? string|perigee.Device
---@return perigee.Device
function perigee.device(selector)
  return (core.device.find(selector))
end

---@param bytes integer
---@return string
local function cache_size(bytes)
  if bytes % (1 << 20) == 0 then return (bytes >> 20) .. " MiB" end
  return (bytes >> 10) .. " KiB"
end

local Topology = { __name = "perigee.Topology" }

---@param topology perigee.Topology
---@return string
function Topology.__tostring(topology)
  local lines = {
    ("packages: %d, NUMA nodes: %d, cores: %d, hardware threads: %d"):format(
      topology.packages,
      topology.numa_nodes,
      topology.cores,
      topology.threads
    ),
  }
  for _, cache in ipairs(topology.caches) do
    lines[#lines + 1] = ("L%d: %d x %s"):format(cache.level, cache.count, cache_size(cache.size))
  end
  return table.concat(lines, "\n")
end

---The packages, NUMA nodes, cores and caches that this process may use.
---@return perigee.Topology
function perigee.topology()
  return setmetatable(core.device.topology(), Topology)
end

---Wall-clock seconds from an arbitrary start. It never goes back.
---@return number
function perigee.clock()
  return core.base.clock()
end

return perigee
