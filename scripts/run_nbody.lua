#!/usr/bin/env lua5.4
-- A cubic lattice of bodies at rest in open space, with V(r) = r^-12 - r^-6 between every pair.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse"("run_nbody.lua", "Every pair of a Lennard-Jones lattice.")
parser:option("--device", "A selector such as cpu or opencl:2; the fastest by default.")
parser:option("--cells", "Bodies along each edge.", "32", tonumber)
parser:option("--steps", "Steps of 0.01.", "20", tonumber)
parser:option("--precision", "double, mixed or single.", "mixed")
parser:flag("--as-published", "The published program's reversed force and first-order steps.")
parser:option("--picture", "A PNG file to draw the last state in, coloured by speed.")
local given = parser:parse()

local sim = nbody.simulation {
  bodies = nbody.lattice { kind = "sc", cells = given.cells, spacing = 1, periodic = false },
  pair = nbody.lennard_jones { epsilon = given.as_published and -0.25 or 0.25, sigma = 1 },
  integrator = given.as_published and "taylor" or "verlet",
  dt = 0.01,
  precision = given.precision,
  device = given.device,
}
sim:forces() -- those of the first step; this also builds the kernels

local start = perigee.clock()
sim:run { steps = given.steps, progress = true }
local seconds = perigee.clock() - start

local totals, n = sim:measure(), sim.n
print(sim.device)
print(("%d bodies, %d steps, %s precision"):format(n, sim.step, sim.precision))
print(("kinetic energy per body    %.6g"):format(totals.kinetic / n))
print(("potential energy per body  %.6g"):format(totals.potential / n))
print(("time                       %.3g s"):format(seconds))
print(("pairs a second             %.3g"):format(n * (n - 1) / 2 * sim.step / seconds))
if given.picture then sim:render(given.picture, { color = "speed", colors = "inferno" }) end
