---@meta

---@class perigee.core.control
local control = {}

---csrc/nbody/control.h says what the fields of the tables mean.
---@param engine perigee.Engine
---@param thermostat? table
---@param barostat? table
function control.set(engine, thermostat, barostat) end

---@param engine perigee.Engine
---@return number[] a, number[] b, number[] c, number[] origin
function control.cell(engine) end
