#!/usr/bin/env lua5.4
-- Cools Kob and Andersen's 80:20 mixture, and measures its structure and how slow it has become.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local study = require "study"

local parser = study.parser("run_glass.lua", "Supercools a Kob-Andersen mixture.")
study.number(parser, "--temperature", "The last, in reduced units.", 0.5)
study.count(parser, "--cells", "Bodies along each edge.", 10)
study.count(parser, "--steps", "Steps of 0.005 in each of cooling, settling and measuring.", 60000)
parser:option("--output", "Writes OUTPUT-rdf.csv (r, AA, AB, BB) and OUTPUT-msd.csv (t, A, B).")

local mixture = nbody.lennard_jones {
  epsilon = { { 1, 1.5 }, { 1.5, 0.5 } },
  sigma = { { 1, 0.8 }, { 0.8, 0.88 } },
  cutoff = { { 2.5, 2 }, { 2, 2.2 } },
  shift = "energy",
}

study.run(parser, function(given)
  local seed = given.seed
  local bodies =
    nbody.lattice { kind = "sc", cells = given.cells, density = 1.2, temperature = 2, seed = seed }
  for body = 5, bodies.n, 5 do
    bodies.type[body] = 2
  end
  local ramp = { start = 2000, steps = given.steps, to = given.temperature }
  local sim = nbody.simulation {
    bodies = bodies,
    pair = mixture,
    thermostat = nbody.bussi { temperature = 2, damping = 1, ramp = ramp, seed = seed },
    dt = 0.005,
  }
  sim:run { steps = 2000 + 2 * given.steps, progress = true }

  local energy, rdf, msd = nbody.average(), nbody.rdf { cutoff = 3, bins = 150 }, nbody.msd()
  local function sample()
    msd:add(sim)
    if msd.frames % 10 ~= 1 then return end
    energy:add(sim:measure().potential / sim.n)
    rdf:add(sim)
  end
  sim:run { steps = given.steps, every = 10, callback = sample, progress = true }

  study.show("energy per body", energy)
  local structure = { (rdf:total()) }
  for k, name in ipairs { "AA", "AB", "BB" } do
    local r, g = rdf:partial(k == 3 and 2 or 1, k == 1 and 1 or 2)
    local peak = 1
    while g[peak] < g:max() do
      peak = peak + 1
    end
    study.show("highest g of " .. name, ("%.2f at r = %.2f"):format(g[peak], r[peak]))
    structure[k + 1] = g
  end
  study.show_diffusion("diffusion of A", msd:diffusion { type = 1 })
  study.show_diffusion("diffusion of B", msd:diffusion { type = 2 })
  if given.output then
    local time, of_a = msd:curve(1)
    study.save(given.output .. "-rdf.csv", structure)
    study.save(given.output .. "-msd.csv", { time, of_a, (select(2, msd:curve(2))) })
  end
end)
