#!/usr/bin/env lua5.4
-- One point of the Lennard-Jones fluid's equation of state, with error bars. The defaults are a
-- point for which NIST gives an energy of -5.5121 and a pressure of 0.0068 +/- 0.0018.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local study = require "study"

local parser = study.parser("run_equation_of_state.lua", "Measures a Lennard-Jones fluid.")
study.number(parser, "--temperature", "In reduced units.", 0.85)
study.number(parser, "--density", "Held fixed, unless there is a pressure.", 0.776)
study.number(parser, "--pressure", "Held by a barostat, which then finds the density.")
study.count(parser, "--cells", "Cells of four bodies along each edge.", 5)
study.count(parser, "--steps", "Steps of 0.004 to average over.", 200000)

study.run(parser, function(given)
  local seed, temperature = given.seed, given.temperature
  local sim = nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc",
      cells = given.cells,
      density = given.density,
      temperature = temperature,
      seed = seed,
    },
    pair = nbody.lennard_jones { cutoff = 3, tail = true },
    thermostat = nbody.langevin { temperature = temperature + 2, seed = seed },
    dt = 0.004,
  }
  sim:run(2000) -- melts the crystal
  sim:set {
    thermostat = nbody.langevin { temperature = temperature, damping = 1, seed = seed },
  }
  sim:run(2000)
  if given.pressure then
    local barostat = nbody.cell_rescale { pressure = given.pressure, damping = 2, seed = seed }
    sim:set { barostat = barostat }
  end
  sim:run(5000)

  local energy, pressure, density = nbody.average(), nbody.average(), nbody.average()
  local function sample()
    local m = sim:measure()
    energy:add(m.potential / sim.n)
    pressure:add(m.pressure)
    density:add(sim.n / m.volume)
  end
  sim:run { steps = given.steps, every = 10, callback = sample, progress = true }
  study.show("energy per body", energy)
  study.show("pressure", pressure)
  study.show("density", given.pressure and density or given.density)
end)
