-- An integrator of the script's own: Omelyan's two-stage scheme, as a kernel on a simulation's
-- resident arrays. The simulation only supplies the forces.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"
local nbody = require "perigee.nbody"
local example = require "example"

local parser = example.parser("run_integrator", "Steps a Lennard-Jones cluster with a kernel.")
example.count(parser, "--cells", "Lattice cells along each side.", 4)
example.count(parser, "--steps", "The number of steps.", 500)
parser:option("--picture", "A PNG file to write.")

local DT, LAMBDA = 0.005, 0.1931833275037836

-- Every mass is 1.
local advance = perigee.kernel(function(position, velocity, force, kick, drift)
  for i = 1, #position do
    for d = 1, 3 do
      velocity[i][d] = velocity[i][d] + kick * force[i][d]
      position[i][d] = position[i][d] + drift * velocity[i][d]
    end
  end
end)

local STAGES = { { LAMBDA, 0.5 }, { 1 - 2 * LAMBDA, 0.5 }, { LAMBDA, 0 } }

example.run(parser, function(options)
  local sim = nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc",
      cells = options.cells,
      density = 1,
      temperature = 0.3,
      seed = 1,
      periodic = false,
    },
    pair = nbody.lennard_jones { epsilon = 1, sigma = 1 },
    precision = "double",
    dt = DT,
  }
  if options.explain then print(advance:explain(sim.position, sim.velocity, sim.force, DT, DT)) end
  local before = sim:measure().total
  for _ = 1, options.steps do
    for _, stage in ipairs(STAGES) do
      advance(sim.position, sim.velocity, sim.force, stage[1] * DT, stage[2] * DT)
    end
  end
  local after = sim:measure().total
  local change = math.abs(after / before - 1)
  print(("energy %.6f, then %.6f: a relative change of %.1e"):format(before, after, change))
  if options.picture then sim:render(options.picture) end
end)
