-- nbody.average: the mean of a correlated series, with an error bar found by blocking.
local arrays = require "perigee.arrays"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local frame = require "perigee.nbody.analysis.frame"
local options = require "perigee.options"

-- The scatter of fewer blocks says too little.
local LEAST_BLOCKS = 8

---@class perigee.Average
---@field private blocks perigee.Blocks
local Average = { __name = "perigee.average" }
Average.__index = Average

---Adds a sample, or a list or an array of them in the order of time.
---@param samples number|number[]|perigee.Array
function Average:add(samples)
  frame.check_self(self, Average)
  local given = type(samples) == "table" and arrays.array(samples) or samples
  if core.array.is_array(given) and #given.shape == 1 then
    given = given --[[@as perigee.Array]]:astype "f64"
  elseif type(given) ~= "number" then
    fail("average:add takes a number or a list of numbers, not %s", options.describe(samples))
  end
  if not self.blocks:add(given) then fail "average:add: a sample is not finite" end
end

---How many samples there are.
---@return integer
function Average:count()
  frame.check_self(self, Average)
  return (self.blocks:level(0))
end

---The mean of the samples.
---@return number
function Average:mean()
  if Average.count(self) == 0 then fail "average:mean: no sample has been added" end
  return (select(2, self.blocks:level(0)))
end

---The variance of the samples themselves.
---@return number
function Average:variance()
  if Average.count(self) < 2 then fail "average:variance: it needs two samples or more" end
  local count, _, squares = self.blocks:level(0)
  return squares / (count - 1)
end

---The standard error of the mean, from the shortest blocks that are as good as independent. When
---the series is too short to have such blocks, it is only a lower bound, and not `reliable`.
---@return number error
---@return boolean reliable
function Average:error()
  local count = Average.count(self)
  if count < 2 then return math.huge, false end
  local plain = self:variance() / count
  local level, largest = 0, plain
  while count >> level >= LEAST_BLOCKS do
    local blocks, _, squares = self.blocks:level(level)
    local variance = squares / (blocks - 1) * (1 << level) / count
    -- Lee and others (2011): here the bias of short blocks falls below the noise of few.
    if plain == 0 or 8.0 ^ level > 2 * count * (variance / plain) ^ 2 then
      return math.sqrt(variance), true
    end
    level, largest = level + 1, math.max(largest, variance)
  end
  return math.sqrt(largest), false
end

function Average:__tostring()
  if self:count() == 0 then return "average of no samples" end
  local mean, uncertainty, reliable = self:mean(), self:error()
  local digits = 6
  if uncertainty > 0 and uncertainty < math.huge and mean ~= 0 then
    local span = math.log(math.abs(mean), 10) // 1 - math.log(uncertainty, 10) // 1
    digits = math.floor(math.min(math.max(span + 2, 1), 17))
  end
  local text = ("%#." .. digits .. "g +/- %#.2g"):format(mean, uncertainty)
  return reliable and text or text .. " or more (too few independent samples)"
end

local public = {}

---Gathers samples that may be correlated in time, and gives their mean with an error bar.
---
---    local pressure = nbody.average()
---@return perigee.Average
function public.average()
  return setmetatable({ blocks = core.analysis.blocks() }, Average)
end

return public
