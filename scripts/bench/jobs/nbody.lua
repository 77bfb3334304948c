-- Lennard-Jones bodies: every pair, and the periodic melt.
local melt = require "bench.peers.melt"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local tools = require "bench.tools"

---@param cells integer
---@return table row
local function all_pairs(cells)
  return {
    name = "allpairs-" .. cells,
    job = ("All pairs of %d bodies, a step"):format(cells ^ 3),
    target = 2,
    peer = function()
      return tools.c_peer("allpairs.c", { arguments = { cells } })
    end,
    ours = function()
      local sim <close> = nbody.simulation {
        bodies = nbody.lattice { kind = "sc", cells = cells, spacing = 1, periodic = false },
        pair = nbody.lennard_jones { epsilon = 0.25, sigma = 1 },
        dt = 0.01,
      }
      return tools.best(function()
        sim:run(1)
      end)
    end,
  }
end

---@param peer "gromacs"|"lammps"
---@param precision string
---@param target number
---@return table row
local function melting(peer, precision, target)
  local cells, steps = 20, 1000
  return {
    name = "melt-" .. peer,
    job = ("A melt of 32000 bodies in %s precision, a step"):format(precision),
    target = target,
    peer = function()
      return melt[peer](cells)
    end,
    ours = function()
      local sim <close> = nbody.simulation {
        bodies = nbody.lattice {
          kind = "fcc",
          cells = cells,
          density = melt.density,
          temperature = melt.temperature,
          seed = 1,
        },
        pair = nbody.lennard_jones { epsilon = 1, sigma = 1, cutoff = melt.cutoff },
        dt = melt.dt,
        precision = precision,
      }
      sim:run(melt.warm_up)
      local start = perigee.clock()
      sim:run(steps)
      return (perigee.clock() - start) / steps
    end,
  }
end

return {
  all_pairs(32),
  all_pairs(23),
  melting("gromacs", "mixed", 1.5),
  melting("lammps", "double", 3),
}
