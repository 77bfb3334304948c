-- A progress bar on a terminal.
local base = require("perigee.core").base

local progress = {}

---@class perigee.ProgressBar
---@field steps integer
---@field start number
---@field shown number when it was last drawn
local Bar = {}
Bar.__index = Bar

local WIDTH, PAUSE, ERASE = 30, 0.1, "\r\27[K"

---@param done integer
function Bar:show(done)
  local now = base.clock()
  if now - self.shown < PAUSE then return end
  self.shown = now
  local part = done / self.steps
  local filled = math.floor(WIDTH * part)
  local left = math.ceil(math.min((now - self.start) * (1 / part - 1), 1e12))
  -- Ends at the line's start, so that what a callback prints writes over it.
  base.log(
    ("%s[%s%s] %3d%%  step %d of %d, %d:%02d left\r"):format(
      ERASE,
      ("="):rep(filled),
      (" "):rep(WIDTH - filled),
      math.floor(100 * part),
      done,
      self.steps,
      left // 60,
      left % 60
    )
  )
end

function Bar:__close()
  if self.shown > self.start then base.log(ERASE) end
end

---Nothing where the log is not a terminal.
---@param steps integer
---@return perigee.ProgressBar?
function progress.start(steps)
  if not base.log_is_terminal() then return nil end
  local now = base.clock()
  return setmetatable({ steps = steps, start = now, shown = now }, Bar)
end

return progress
