-- Bodies on the sites of a cubic lattice, at rest or at a temperature.
local bodies = require "perigee.nbody.bodies"
local box = require "perigee.nbody.box"
local core = require("perigee.core").bodies
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local lattice = {}

local WHAT = "nbody.lattice"
local SITES_IN_A_CELL = { sc = 1, bcc = 2, fcc = 4 }

---@class perigee.LatticeOptions: perigee.CommonBodyOptions
---@field kind? "sc"|"bcc"|"fcc" "sc" by default
---@field cells integer|integer[]
---@field spacing? number the side of a cell: 1 by default
---@field density? number bodies in a unit volume
---@field periodic? boolean|boolean[] true by default; false gives open space

local RULES = bodies.with_common_rules {
  kind = options.default(options.one_of("sc", "bcc", "fcc"), "sc"),
  cells = options.required(options.any),
  spacing = options.positive,
  density = options.positive,
  periodic = options.any,
}

---@param given any
---@return integer[]
local function check_cells(given)
  if type(given) ~= "table" then given = { given, given, given } end
  if #given ~= 3 then fail("%s: cells must be a number or a list of three", WHAT) end
  local cells = {}
  for d = 1, 3 do
    cells[d] = math.tointeger(
      options.value(WHAT, "cells", given[d], options.required(options.positive_count))
    )
  end
  return cells
end

---Makes bodies on a cubic lattice. Velocities have exactly the `temperature`, and no momentum.
---
---    nbody.lattice { kind = "fcc", cells = 20, density = 0.8442, temperature = 1.44, seed = 1 }
---@param given perigee.LatticeOptions
---@return perigee.Bodies
function lattice.lattice(given)
  given = options.check(WHAT, given, RULES)
  if given.spacing and given.density then fail("%s: give spacing or density, not both", WHAT) end
  local cells, sites = check_cells(given.cells), SITES_IN_A_CELL[given.kind]
  local wanted = 1.0 * sites * cells[1] * cells[2] * cells[3]
  if wanted > bodies.MOST then
    fail("%s: %.3g bodies are too many for memory; the limit is %d", WHAT, wanted, bodies.MOST)
  end
  local n = math.tointeger(wanted)
  local spacing = given.density and (sites / given.density) ^ (1 / 3) or given.spacing or 1.0
  local fields = { n = n }

  local periodic = box.periodic_axes(WHAT, given.periodic)
  local x, y, z = spacing * cells[1], spacing * cells[2], spacing * cells[3]
  local cell_box = box.check(WHAT, { x, y, z, periodic = periodic })
  if periodic[1] or periodic[2] or periodic[3] then fields.box = cell_box end

  local recipe = {}
  function recipe.position(first, count)
    return core.lattice_sites(sites, cells[1], cells[2], spacing, first, count)
  end

  return bodies.furnish(WHAT, bodies.assemble(fields, recipe), given)
end

return lattice
