#!/usr/bin/env lua5.4
-- Seeks the lowest Lennard-Jones cluster by basin hopping: shake, minimise, and accept by
-- Metropolis's rule. For 38 bodies it is a truncated octahedron at -173.928427, which lies in a
-- narrow funnel beside a wide one of icosahedra.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local study = require "study"

local parser = study.parser("run_basin_hopping.lua", "Seeks the lowest Lennard-Jones cluster.")
study.count(parser, "--bodies", "In the cluster.", 38)
study.count(parser, "--hops", "Minimisations.", 20000)
study.number(parser, "--temperature", "For accepting a higher minimum.", 0.8)
study.number(parser, "--goal", "Stops at this energy or below, as in --goal=-173.9.")
parser:option("--output", "An XYZ file for the lowest cluster.")

-- A search that has not improved for so many hops starts afresh, to leave its funnel.
local PATIENCE = 300

study.run(parser, function(given)
  math.randomseed(given.seed)
  local function shake(width)
    return (perigee.random({ given.bodies, 3 }, { seed = math.random(0) }) - 0.5) * width
  end
  local side = given.bodies ^ (1 / 3)
  local sim = nbody.simulation {
    bodies = nbody.bodies { position = shake(side) },
    pair = nbody.lennard_jones {},
    precision = "double",
  }
  local best, start = { energy = math.huge }, perigee.clock()
  local here, energy, record, recorded = nil, math.huge, math.huge, -math.huge
  local hop = 0
  while hop < given.hops and best.energy > (given.goal or -math.huge) do
    hop = hop + 1
    if hop - recorded > PATIENCE then
      here, energy, record, recorded = shake(side), math.huge, math.huge, hop
    end
    sim.position = here + shake(0.76)
    local minimum = sim:minimize { force_tolerance = 1e-4 }
    if
      minimum.converged
      and math.random() < math.exp((energy - minimum.energy) / given.temperature)
    then
      here, energy = sim.position:copy(), minimum.energy
      if energy < record - 1e-6 then
        record, recorded = energy, hop
      end
      if energy < best.energy - 1e-6 then
        best = { energy = energy, hop = hop, bodies = sim:bodies() }
      end
    end
  end
  study.show("lowest energy", ("%.6f, at hop %d"):format(best.energy, best.hop))
  study.show("hops a second", ("%.0f"):format(hop / (perigee.clock() - start)))
  if given.output then nbody.write(given.output, best.bodies) end
end)
