-- Errors that point at the user's line, however deep in perigee they are found.
local core = require "perigee.core"

local errors = {}

core.base.mark_own_folder()

---@param format string
---@param ... any
function errors.fail(format, ...)
  core.base.raise(format:format(...))
end

return errors
