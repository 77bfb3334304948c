-- The melt on one rank for each core, beside one process with a thread for each, and beside LAMMPS.
local melt = require "bench.peers.melt"
local tools = require "bench.tools"

local RANKS = tools.threads

-- Prints the seconds a step, on the ranks that mpirun starts or else in one process.
local JOB = [[
package.path, package.cpath = %q, %q
local melt, nbody, perigee = require "bench.peers.melt", require "perigee.nbody", require "perigee"
local cells, steps, precision, is_shared = %d, %d, %q, %s
local function job(world)
  local sim = nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc", cells = cells, density = melt.density, temperature = melt.temperature, seed = 1,
    },
    pair = nbody.lennard_jones { cutoff = melt.cutoff },
    dt = melt.dt, precision = precision, comm = world,
  }
  sim:run(melt.warm_up)
  local start = perigee.clock()
  sim:run(steps)
  print("seconds", (perigee.clock() - start) / steps)
end
if is_shared then require("perigee.mpi").run(job) else job() end
]]

---Peers run in a folder of their own.
---@param path string
---@return string
local function absolute(path)
  return (
    path:gsub("[^;]+", function(entry)
      return entry:find "^/" and entry or os.getenv "PWD" .. "/" .. entry
    end)
  )
end

---@param cells integer
---@param precision string
---@param is_shared boolean
---@return number seconds
local function time_melt(cells, precision, is_shared)
  if not package.searchpath("perigee.mpi_transport", package.cpath) then
    tools.skip "perigee was built without MPI"
  end
  local path, cpath = absolute(package.path), absolute(package.cpath)
  local steps = math.max(8000000 // cells ^ 3, 200)
  tools.write("melt.lua", JOB:format(path, cpath, cells, steps, precision, is_shared))
  local command = { "lua5.4", "melt.lua" }
  local output = is_shared and tools.run_ranks(RANKS, command) or tools.run(command)
  return assert(tonumber(output:match "seconds%s+(%S+)"), output)
end

---@param cells integer
---@return table row
local function beside_threads(cells)
  return {
    name = "mpi-threads-" .. cells,
    job = ("A melt of %d bodies on %d ranks, a step"):format(4 * cells ^ 3, RANKS),
    target = cells >= 20 and 0.8 or nil,
    peer = function()
      return time_melt(cells, "mixed", false), ("perigee on %d threads"):format(RANKS)
    end,
    ours = function()
      return time_melt(cells, "mixed", true)
    end,
  }
end

---@param precision string
---@return table row
local function beside_lammps(precision)
  return {
    name = "mpi-lammps-" .. precision,
    job = ("A melt of 32000 bodies on %d ranks in %s precision, a step"):format(RANKS, precision),
    target = 3,
    peer = function()
      return melt.lammps(20, nil, RANKS)
    end,
    ours = function()
      return time_melt(20, precision, true)
    end,
  }
end

return {
  beside_threads(10),
  beside_threads(20),
  beside_threads(40),
  beside_lammps "mixed",
  beside_lammps "double",
}
