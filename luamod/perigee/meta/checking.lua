---@meta

---@class perigee.core.checking
local checking = {}

---Makes one operation of a checking device slow or faulty; an empty table mends it. Each call
---sleeps `delay` seconds and up to `jitter` more. After `passes` calls, `failures` calls fail.
---@param device string|perigee.Device
---@param operation "alloc"|"copy"|"build"|"launch"|"finish"
---@param mischief {delay?: number, jitter?: number, passes?: integer, failures?: integer}
function checking.set(device, operation, mischief) end
