#!/usr/bin/env lua5.4
-- A Lennard-Jones crystal melts in a periodic box.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse" ("run_melt.lua", "Melts a Lennard-Jones crystal.")
parser:option("--device", "A selector such as cpu or opencl:2; the fastest by default.")
parser:option("--cells", "Cells of four bodies along each edge.", "20", tonumber)
parser:option("--steps", "Steps of 0.005.", "1000", tonumber)
parser:option("--every", "Steps between rows of the table.", "100", tonumber)
parser:option("--precision", "double, mixed or single.", "mixed")
parser:option("--picture", "A PNG file to draw the last state in, coloured by speed.")
local given = parser:parse()

local sim = nbody.simulation {
  bodies = nbody.lattice {
    kind = "fcc",
    cells = given.cells,
    density = 0.8442,
    temperature = 1.44,
    seed = 1,
  },
  pair = nbody.lennard_jones { epsilon = 1, sigma = 1, cutoff = 2.5 },
  dt = 0.005,
  precision = given.precision,
  device = given.device,
}

local function print_row()
  local m = sim:measure()
  local format = "%8d %12.6f %12.6f %12.6f %12.6f"
  print(format:format(m.step, m.temperature, m.potential / sim.n, m.total / sim.n, m.pressure))
end

print(sim.device)
print(("%d bodies, %s precision; energies are per body\n"):format(sim.n, sim.precision))
print(("%8s %12s %12s %12s %12s"):format("step", "temperature", "potential", "total", "pressure"))
print_row()
local before, start = sim:timing(), perigee.clock()
sim:run { steps = given.steps, every = given.every, callback = print_row, progress = true }
local seconds, after = perigee.clock() - start, sim:timing()

local function print_time(what, part)
  local format = "%-24s %8.3f s %9.4f ms a step %4.0f%%"
  print(format:format(what, part, 1e3 * part / math.max(sim.step, 1), 100 * part / seconds))
end

local search = after.search_seconds - before.search_seconds
local forces = after.force_seconds - before.force_seconds
print()
print_time("forces", forces)
print_time(("search (%d lists)"):format(after.searches - before.searches), search)
print_time("motion and measuring", seconds - search - forces)
print_time("all", seconds)
if given.picture then sim:render(given.picture, { color = "speed" }) end
