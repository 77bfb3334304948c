-- Finds the jumps across a periodic box in frames whose positions were wrapped, as in a LAMMPS dump
-- without image flags.
local arrays = require "perigee.arrays"
local fail = require("perigee.errors").fail
local vectors = require "perigee.nbody.vectors"

-- As parts of the box: how far outside it a program may leave bodies between two wrappings, and the
-- longest move that is still plainly shorter than one the other way round.
local SLACK, LONGEST_MOVE = 0.25, 0.4

---The matrix that takes rows of coordinates to parts of the periodic edges, and zero for the rest.
---@param box perigee.Box
---@return perigee.Array
local function to_fractions(box)
  local rows = {}
  for k, edge in ipairs(box.vectors) do
    local normal = vectors.cross(box.vectors[k % 3 + 1], box.vectors[(k + 1) % 3 + 1])
    local scale = box.periodic[k] and 1 / vectors.dot(edge, normal) or 0
    rows[k] = { scale * normal[1], scale * normal[2], scale * normal[3] }
  end
  return arrays.array(rows):transpose()
end

---What wrapping has added to the bodies' moves, or nil for nothing.
---@param what string
---@param before perigee.Array
---@param now perigee.Frame
---@return perigee.Array?
return function(what, before, now)
  local box = now.box
  if not box or now.is_unwrapped then return nil end
  local matrix, origin = to_fractions(box), arrays.array(box.origin)
  local from = arrays.matmul(before - origin, matrix)
  local to = arrays.matmul(now.position - origin, matrix)
  if math.max((from - 0.5):abs():max(), (to - 0.5):abs():max()) > 0.5 + SLACK then return nil end
  local turns = (to - from + 0.5):floor()
  if turns:norm() == 0 then return nil end
  if (to - from - turns):abs():max() > LONGEST_MOVE then
    local remedy = "save them unwrapped, with image flags, or more often"
    fail("%s: the positions are wrapped, and bodies move too far to be followed; %s", what, remedy)
  end
  return arrays.matmul(turns, arrays.array(box.vectors))
end
