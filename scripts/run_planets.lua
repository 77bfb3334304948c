#!/usr/bin/env lua5.4
-- The Sun, the four giant planets and a belt of test bodies, in AU, years and solar masses.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse"("run_planets.lua", "The outer solar system.")
parser:option("--years", "How long to run.", "100000", tonumber)
parser:option("--dt", "The step, in years.", "0.05", tonumber)
parser:option("--integrator", "yoshida4, verlet or euler.", "yoshida4")
parser:option("--asteroids", "Massless bodies between 2 and 3.5 AU.", "0", tonumber)
parser:option("--device", "A selector such as cpu or opencl:2.", "cpu")
parser:option("--picture", "An SVG file to plot the planets' eccentricities in.")
local given = parser:parse()

local G, SAMPLES = 4 * math.pi ^ 2, 200

-- Rounded mean elements for the year 2000: the Sun's mass over the planet's, a, e, and in degrees
-- the inclination and the longitudes of the node, of the perihelion and of the mean planet.
---@type any[][]
local PLANETS = {
  { "Jupiter", 1047.35, 5.203, 0.0484, 1.30, 100.5, 14.7, 34.4 },
  { "Saturn", 3497.9, 9.537, 0.0539, 2.49, 113.7, 92.6, 50.0 },
  { "Uranus", 22903, 19.19, 0.0473, 0.77, 74.0, 171.0, 313.2 },
  { "Neptune", 19412, 30.07, 0.0086, 1.77, 131.8, 45.0, 304.9 },
}

local orbits, curves = {}, { x_label = "years", y_label = "eccentricity" }
for k, planet in ipairs(PLANETS) do
  local name, lightness, a, e, inclination, node, perihelion, longitude = table.unpack(planet)
  curves[k] = { label = name, x = {}, y = {} }
  orbits[k] = {
    mass = 1 / lightness,
    a = a,
    e = e,
    inclination = math.rad(inclination),
    node = math.rad(node),
    periapsis = math.rad(perihelion - node),
    mean_anomaly = math.rad(longitude - perihelion),
  }
end
for k = 1, given.asteroids do
  orbits[#orbits + 1] = { a = 2 + 1.5 * k / given.asteroids, true_anomaly = 2.4 * k }
end

local sim = nbody.simulation {
  bodies = nbody.from_elements { G = G, orbits = orbits },
  pair = nbody.gravity { G = G },
  integrator = given.integrator,
  dt = given.dt,
  device = given.device,
}

local function sample()
  local elements = nbody.elements(sim)
  for k, curve in
    ipairs(curves --[[@as table[] ]])
  do
    table.insert(curve.x, sim.time)
    table.insert(curve.y, elements[k].e)
  end
end

local before, start = sim:measure(), perigee.clock()
sim:run {
  time = given.years,
  progress = true,
  every = math.max(1, math.floor(given.years / given.dt / SAMPLES)),
  callback = given.picture and sample,
}
local seconds, after = perigee.clock() - start, sim:measure()

print(("%d bodies after %g years, in %d steps"):format(sim.n, sim.time, sim.step))
print(("%-8s %9s %8s %8s"):format("", "a (AU)", "e", "i (deg)"))
local elements = nbody.elements(sim)
for k, planet in ipairs(PLANETS) do
  local orbit = elements[k]
  print(("%-8s %9.4f %8.4f %8.3f"):format(planet[1], orbit.a, orbit.e, math.deg(orbit.inclination)))
end
local spin_error = after.angular_momentum[3] / before.angular_momentum[3] - 1
print(("energy error            %.2e"):format(after.total / before.total - 1))
print(("angular momentum error  %.2e"):format(spin_error))
print(("time                    %.3g s"):format(seconds))
if given.picture then perigee.plot(curves, given.picture) end
