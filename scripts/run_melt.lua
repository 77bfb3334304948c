#!/usr/bin/env lua5.4
-- A Lennard-Jones crystal melts in a periodic box.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse"("run_melt.lua", "Melts a Lennard-Jones crystal.")
parser:option("--device", "A selector such as cpu or opencl:2; the fastest by default.")
parser:option("--cells", "Cells of four bodies along each edge.", "20", tonumber)
parser:option("--steps", "Steps of 0.005.", "1000", tonumber)
parser:option("--every", "Steps between rows of the table.", "100", tonumber)
parser:option("--precision", "double, mixed or single.", "mixed")
parser:option("--picture", "A PNG file to draw the last state in, coloured by speed.")
parser:flag("--mpi", "Share the bodies among the ranks that mpirun starts.")
local given = parser:parse()

local function melt(world)
  local function say(format, ...)
    if not world or world.rank == 0 then print(format:format(...)) end
  end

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
    comm = world,
  }

  local function say_row()
    local m = sim:measure()
    local format = "%8d %12.6f %12.6f %12.6f %12.6f"
    say(format, m.step, m.temperature, m.potential / sim.n, m.total / sim.n, m.pressure)
  end

  say("%s%s", sim.device, world and (", on each of %d ranks"):format(world.size) or "")
  say("%d bodies, %s precision; energies are per body\n", sim.n, sim.precision)
  say("%8s %12s %12s %12s %12s", "step", "temperature", "potential", "total", "pressure")
  say_row()
  local before, start = sim:timing(), perigee.clock()
  sim:run { steps = given.steps, every = given.every, callback = say_row, progress = true }
  local seconds, spent, steps = perigee.clock() - start, sim:timing(), math.max(sim.step, 1)
  for name, value in pairs(before) do
    spent[name] = spent[name] - value
  end

  local rest = seconds
  local function say_time(what, part)
    local format = "%-24s %8.3f s %9.4f ms a step %4.0f%%"
    say(format, what, part, 1e3 * part / steps, 100 * part / seconds)
    rest = rest - part
  end

  say ""
  if sim.device.backend == "opencl" then
    say("%d lists; an OpenCL device is timed only as a whole", spent.searches)
  else
    say_time("forces", spent.force_seconds)
    say_time(("search (%d lists)"):format(spent.searches), spent.search_seconds)
    if world then say_time("waiting for other ranks", spent.wait_seconds) end
    say_time("motion and the rest", rest)
  end
  say_time("all", seconds)
  if world then
    local format = "rank 0 sent %.1f messages and %.0f bytes a step"
    say(format, spent.messages / steps, spent.bytes_sent / steps)
  end
  if given.picture then sim:render(given.picture, { color = "speed" }) end
end

if given.mpi then
  require("perigee.mpi").run(melt)
else
  melt()
end
