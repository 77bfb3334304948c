#!/usr/bin/env lua5.4
-- One simulation on each device alone, and then on all of them together.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local parser = require "argparse"("run_hybrid.lua", "A Lennard-Jones lattice on several devices.")
parser:option("--device", "A device to use. Default: cpu and every OpenCL device."):count "*"
parser
  :option("--share", "Fixes each device's share. Default: by measured speed.", nil, tonumber)
  :count "*"
parser:option("--cells", "Bodies along each edge.", "24", tonumber)
parser:option("--steps", "Steps of 0.01.", "40", tonumber)
parser:option("--cutoff", "Leaves out the pairs beyond this distance.", nil, tonumber)
parser:option("--precision", "double, mixed or single.", "mixed")
parser:option("--picture", "A PNG file to draw the last state in, coloured by speed.")
local given = parser:parse()

local devices = given.device
if #devices == 0 then
  for _, device in ipairs(perigee.devices()) do
    if device.id ~= "serial" then devices[#devices + 1] = device.id end
  end
end

local ROW = "%-24s %9s %12s %12s  %s"

---@param team string[]
---@param shares? number[]
---@return perigee.Simulation
local function simulate(team, shares)
  local sim = nbody.simulation {
    bodies = nbody.lattice { kind = "sc", cells = given.cells, spacing = 1, periodic = false },
    pair = nbody.lennard_jones { epsilon = 0.25, cutoff = given.cutoff },
    dt = 0.01,
    precision = given.precision,
    devices = team,
    shares = shares,
  }
  sim:forces() -- this also builds the kernels
  perigee.reset_report()
  local start = perigee.clock()
  sim:run(given.steps)
  local seconds, report, percents = perigee.clock() - start, perigee.report(), {}
  for d, share in ipairs(sim.shares) do
    percents[d] = ("%.0f%%"):format(100 * share)
  end
  print(
    ROW:format(
      table.concat(team, " + "),
      ("%.4f"):format(seconds),
      ("%.6f"):format(sim:measure().total / sim.n),
      ("%.0f"):format((report.bytes_to_device + report.bytes_to_host) / math.max(1, given.steps)),
      table.concat(percents, " ")
    )
  )
  return sim
end

print(ROW:format("devices", "seconds", "energy/body", "bytes/step", "last shares"))
for _, device in ipairs(#devices > 1 and devices or {}) do
  simulate({ device }):close()
end
local sim = simulate(devices, #given.share > 0 and given.share or nil)
if given.picture then sim:render(given.picture, { color = "speed", colors = "inferno" }) end
