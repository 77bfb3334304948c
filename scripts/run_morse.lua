#!/usr/bin/env lua5.4
-- A fluid whose law is written here, in Lua: its energy, pressure, structure and diffusion.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local study = require "study"

local function morse(r, p)
  local e = math.exp(-p.steepness * (r - p.well))
  return p.depth * (e * e - 2 * e)
end

local parser = study.parser("run_morse.lua", "Measures a Morse fluid.")
study.number(parser, "--steepness", "The inverse width of the well.", 5)
study.number(parser, "--temperature", "In depths of the well.", 1)
study.number(parser, "--density", "In reduced units.", 0.8)
study.count(parser, "--cells", "Cells of four bodies along each edge.", 6)
study.count(parser, "--steps", "Steps of 0.005 to average over.", 40000)
parser:option("--output", "A CSV file for r and g(r).")

study.run(parser, function(given)
  local seed = given.seed
  local ramp = { start = 2000, steps = 1000, to = given.temperature }
  local sim = nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc",
      cells = given.cells,
      density = given.density,
      temperature = 3,
      seed = seed,
    },
    pair = nbody.pair {
      energy = morse,
      parameters = { depth = 1, well = 1.12, steepness = given.steepness },
      cutoff = 2.5,
      tail = true,
    },
    thermostat = nbody.bussi { temperature = 3, ramp = ramp, seed = seed },
    dt = 0.005,
  }
  sim:run(5000)

  local energy, pressure = nbody.average(), nbody.average()
  local rdf, msd = nbody.rdf { cutoff = 3, bins = 150 }, nbody.msd()
  local function sample()
    local m = sim:measure()
    energy:add(m.potential / sim.n)
    pressure:add(m.pressure)
    rdf:add(sim)
    msd:add(sim)
  end
  sim:run { steps = given.steps, every = 50, callback = sample, progress = true }

  local r, g = rdf:total()
  study.show("energy per body", energy)
  study.show("pressure", pressure)
  study.show("highest g", ("%.2f"):format(g:max()))
  study.show_diffusion("diffusion", msd:diffusion())
  if given.output then study.save(given.output, { r, g }) end
end)
