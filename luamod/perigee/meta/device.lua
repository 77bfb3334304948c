---@meta

---Something that runs kernels. Its fields never change, and each device is one object.
---@class perigee.Device
---@field id string the selector that names it
---@field name string the processor's or the driver's name for it
---@field backend string "cpu" or "opencl"
---@field kind "cpu"|"gpu"|"accelerator"
---@field units integer threads, or compute units
---@field memory integer bytes
---@field f64 boolean whether it computes in double precision
---@field group_size integer work-items in each group of its kernels
---@field simd? "avx512"|"avx2"|"baseline" the instruction set of "cpu" and "serial"

---The caches of one level that hold data.
---@class perigee.Cache
---@field level integer
---@field count integer
---@field size integer bytes in each
---@field line integer bytes

---The part of the machine that this process may use.
---@class perigee.Topology
---@field packages integer
---@field numa_nodes integer
---@field cores integer
---@field threads integer hardware threads
---@field caches perigee.Cache[] innermost first

---@class perigee.core.device
local device = {}

---@return perigee.Device[]
function device.all() end

---@param selector? string|perigee.Device
---@param needs_f64? boolean bears on the default device alone
---@return perigee.Device
function device.find(selector, needs_f64) end

---The instruction sets that were built and that this processor runs, best first.
---@return string[]
function device.instruction_sets() end

---@return perigee.Topology
function device.topology() end
