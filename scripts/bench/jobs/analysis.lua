-- Analysis and minimisation of the melt, at two sizes to show how they grow.
local nbody = require "perigee.nbody"
local tools = require "bench.tools"

local cases = {
  {
    "rdf",
    "a frame of nbody.rdf to 2.5",
    function(sim)
      nbody.rdf { cutoff = 2.5 }:add(sim)
    end,
  },
  {
    "msd",
    "a first frame of nbody.msd",
    function(sim)
      nbody.msd():add(sim)
    end,
  },
  {
    "minimize",
    "10 iterations of L-BFGS",
    function(sim)
      sim:minimize { max_iterations = 10 }
    end,
  },
}

local rows = {}
for _, case in ipairs(cases) do
  for _, cells in ipairs { 14, 30 } do
    rows[#rows + 1] = {
      name = ("analysis-%s-%d"):format(case[1], cells),
      job = ("%s, on %d bodies"):format(case[2], 4 * cells ^ 3),
      ours = function()
        local lattice = { kind = "fcc", cells = cells, density = 0.84, temperature = 3, seed = 1 }
        local sim <close> = nbody.simulation {
          bodies = nbody.lattice(lattice),
          pair = nbody.lennard_jones { cutoff = 2.5 },
          dt = 0.005,
        }
        sim:run(50)
        return tools.best(function()
          case[3](sim)
        end, 2)
      end,
    }
  end
end
return rows
