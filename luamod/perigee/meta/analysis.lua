---@meta

---@class perigee.Blocks
local Blocks = {}

---@param samples number|perigee.Array
---@return boolean finite if not, nothing was added
function Blocks:add(samples) end

---Of the means over blocks of 2^level samples.
---@param level integer
---@return integer count
---@return number mean
---@return number squares the sum of the squared deviations
function Blocks:level(level) end

---@class perigee.core.analysis
local analysis = {}

---@return perigee.Blocks
function analysis.blocks() end

---@param type perigee.Array
---@param types integer
---@return perigee.Array counts by type
function analysis.census(type, types) end

---@param position perigee.Array
---@param type perigee.Array
---@param types integer
---@param box perigee.Box
---@param cutoff number
---@param bins integer
---@param threads integer
---@return perigee.Array counts types^2 x bins; each pair is under its types in either order
function analysis.distances(position, type, types, box, cutoff, bins, threads) end

---@param now perigee.Array
---@param before perigee.Array
---@param type perigee.Array
---@param types integer
---@param parts integer
---@return perigee.Array sums by type and part; each type's bodies are dealt to the parts in turn
function analysis.squared_moves(now, before, type, types, parts) end

---The points that have the same place in another box.
---@param position perigee.Array
---@param from perigee.Box
---@param to perigee.Box
---@return perigee.Array
function analysis.carry(position, from, to) end
