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

---The values of the law and the field are then to be loaded.
---@param engine perigee.Engine
---@param field? perigee.BoundField
function control.set_field(engine, field) end

---From now on, velocities that a script gives to bodies with no mobility are dropped.
---@param engine perigee.Engine
function control.hold_frozen(engine) end

---@class perigee.core.minimize
local minimize = {}

---@param engine perigee.Engine
---@param tolerance number
---@param most_move number
---@param most_iterations integer
---@return "converged"|"iterations"|"stalled" reason
---@return number energy, number largest_force, integer iterations, integer evaluations
function minimize.run(engine, tolerance, most_move, most_iterations) end
