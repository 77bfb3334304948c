---@meta

---@class perigee.TraceEvent
---@field kind "task"|"to device"|"to host"
---@field device string
---@field label string
---@field source string
---@field start number
---@field seconds number
---@field bytes? integer
---@field id? integer of a spawned task
---@field first integer nanoseconds; this and the next two are filled in by the trace's writer
---@field last integer
---@field row integer

---@class perigee.core.report
local report = {}

---@param array perigee.Array
---@param device? perigee.Device the host if absent
function report.move(array, device) end

---Calls `body(...)` inside an offload region.
---@param device perigee.Device
---@param label? string
---@param body function
---@param ... any
---@return any ...
function report.within(device, label, body, ...) end

---@return perigee.Report
---@return string text
function report.read() end

function report.reset() end

function report.begin_trace() end

---@return perigee.TraceEvent[]
---@return {from: integer, to: integer}[] dependencies
function report.end_trace() end
