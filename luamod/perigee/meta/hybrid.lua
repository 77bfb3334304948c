---@meta

---@class perigee.core.hybrid
---@field most_devices integer
local hybrid = {}

---@param engine perigee.Engine
---@param devices perigee.Device[] the engine's own comes first
---@param shares? number[]
function hybrid.share(engine, devices, shares) end

---@param engine perigee.Engine
---@return number[]?
function hybrid.shares(engine) end

---Queues steps, while a call is being spawned.
---@param engine perigee.Engine
---@param steps integer
function hybrid.spawn_steps(engine, steps) end
