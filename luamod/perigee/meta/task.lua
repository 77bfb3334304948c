---@meta

---The outcome of a task, or of all the tasks of a taskloop.
---@class perigee.Future
local Future = {}

---Waits, and returns what the call returned, or raises its error.
---@return any ...
function Future:wait() end

---Whether `wait` would return at once.
---@return boolean
function Future:done() end

---Lets go of the outcome. The task still runs.
function Future:close() end

---@class perigee.core.task
---@field spawnable table<any, boolean> functions, and metatables of callables, whose work is queued
local task = {}

---@param callable any
---@param ... any
---@return perigee.Future
function task.spawn(callable, ...) end

---@param description perigee.Task
---@return perigee.Future
function task.task(description) end

---@param description perigee.Taskloop
---@return perigee.Future
function task.taskloop(description) end

---Whether the present call is being spawned.
---@return boolean
function task.is_spawning() end

---Calls `callable(...)` with nothing being spawned.
---@param callable function
---@param ... any
---@return any ...
function task.plainly(callable, ...) end

---@param flushes boolean
function task.wait_all(flushes) end

---@param array perigee.Array
---@param flushes boolean
function task.wait_on(array, flushes) end
