#!/usr/bin/env lua5.4
-- A star cluster in N-body units: a Plummer sphere in equilibrium, or a uniform sphere that
-- collapses from rest, most deeply at a time of pi / sqrt(8) = 1.11.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse"("run_cluster.lua", "A Plummer sphere, or a cold collapse.")
parser:argument("model", "What to start from.", "plummer"):choices { "plummer", "collapse" }
parser:option("--bodies", "The number of stars.", "20000", tonumber)
parser:option("--time", "When to stop.", "3", tonumber)
parser:option("--dt", "The step; 1/128 by default, or 1/512 for the collapse.", nil, tonumber)
parser:option("--softening", "Plummer's softening length.", "0.02", tonumber)
parser:option("--theta", "The tree's opening angle; 0 sums every pair.", "0.5", tonumber)
parser:option("--seed", "Of the starting state.", "1", tonumber)
parser:option("--device", "A selector such as cpu or opencl:2; the fastest by default.")
parser:option("--picture", "An SVG file to plot the Lagrangian radii in.")
local given = parser:parse()

local FRACTIONS, ROWS, SAMPLES_IN_A_ROW = { 0.1, 0.5, 0.9 }, 12, 4

---Equal masses at rest, spread evenly through a sphere of radius 1.
---@param n integer
---@return perigee.Bodies
local function cold_sphere(n)
  local direction = perigee.random({ n, 3 }, { seed = given.seed, distribution = "normal" })
  local radius = perigee.random(n, { seed = given.seed + 1 }) ^ (1 / 3)
  local position = direction * (radius / direction:norm(2)):reshape { n, 1 }
  return nbody.bodies { position = position, mass = 1 / n }
end

local collapses = given.model == "collapse"
local sim = nbody.simulation {
  bodies = collapses and cold_sphere(given.bodies)
    or nbody.plummer { n = given.bodies, seed = given.seed },
  pair = nbody.gravity { softening = given.softening, theta = given.theta },
  dt = given.dt or (collapses and 1 / 512 or 1 / 128),
  device = given.device,
}

local curves = { x_label = "time", y_label = "Lagrangian radius", y_log = true }
for k, fraction in ipairs(FRACTIONS) do
  curves[k] = { label = ("%g%% of the mass"):format(100 * fraction), x = {}, y = {} }
end

print(sim)
print(("%7s %10s %8s %8s %8s %8s"):format("time", "energy", "K/|W|", "r 10%", "r 50%", "r 90%"))
local first, start, samples = sim:measure(), perigee.clock(), ROWS * SAMPLES_IN_A_ROW
local steps = math.floor(given.time / sim.dt)
for sample = 0, samples do
  -- Samples fall on whole steps: a shortened step would disturb the energy.
  sim:run {
    time = sample < samples and math.floor(steps * sample / samples) * sim.dt or given.time,
  }
  local radii = nbody.lagrangian_radii(sim, FRACTIONS)
  for k, curve in
    ipairs(curves --[[@as table[] ]])
  do
    curve.x[sample + 1], curve.y[sample + 1] = sim.time, radii[k]
  end
  if sample % SAMPLES_IN_A_ROW == 0 then
    local now, row = sim:measure(), "%7.3f %10.6f %8.4f %8.4f %8.4f %8.4f"
    print(row:format(sim.time, now.total, now.kinetic / -now.potential, table.unpack(radii)))
  end
end
print(("energy error  %.2e"):format(sim:measure().total / first.total - 1))
print(("time          %.3g s for %d steps"):format(perigee.clock() - start, sim.step))
if given.picture then perigee.plot(curves, given.picture) end
