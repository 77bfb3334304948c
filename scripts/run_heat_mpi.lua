#!/usr/bin/env lua5.4
-- Steady heat flow in a plate with one hot edge, on many processes:
--
--   mpirun -np 4 lua5.4 run_heat_mpi.lua --save plate.npy
--
-- Each rank keeps a band of rows on its own device, between two rows of its neighbours'. Only those
-- travel, and they do so while the inner rows are swept.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local example = require "example"
local mpi = require "perigee.mpi"
local perigee = require "perigee"

local parser = require "argparse"("run_heat_mpi", "Solves for the temperature of a square plate.")
parser:option("--device", "Where each rank runs, such as cpu or opencl.")
example.count(parser, "--size", "Interior points along each side.", 127)
example.count(parser, "--sweeps", "The most sweeps to make.", 1000000)
parser:option("--tolerance", "The change at which to stop.", "1e-7", tonumber)
parser:option("--save", "A .npy file for the temperatures.")
parser:option("--picture", "A PNG file to draw them in.")
local options = parser:parse()
local width = options.size + 2

local sweep = perigee.kernel(function(new, old, first, last)
  local change = 0.0
  for i = first, last do
    for j = 2, #old[i] - 1 do
      new[i][j] = 0.25 * (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1])
      change = math.max(change, math.abs(new[i][j] - old[i][j]))
    end
  end
  return change
end)

-- Queues one sweep of a band, and returns a function that waits for its largest change.
local function start_sweep(world, new, old)
  local rows = #old
  world:exchange { send = old[2], receive = old[1], peer = world.rank - 1 }
  world:exchange { send = old[rows - 1], receive = old[rows], peer = world.rank + 1 }
  local inner = sweep:spawn(new, old, 3, rows - 2)
  local top, bottom = sweep:spawn(new, old, 2, 2), sweep:spawn(new, old, rows - 1, rows - 1)
  return function()
    return math.max(inner:wait(), top:wait(), bottom:wait())
  end
end

-- While the device sweeps, the host asks the other ranks whether the sweep before had converged.
local function solve(world, u)
  local v, sweeps, own_change, change = u:copy(), 0, math.huge, math.huge
  while change >= options.tolerance and sweeps < options.sweeps do
    local finish_sweep = start_sweep(world, v, u)
    change = world:allreduce(own_change, "max")
    own_change = finish_sweep()
    u, v, sweeps = v, u, sweeps + 1
  end
  return u, sweeps, world:allreduce(own_change, "max")
end

local function join(bands)
  local plate, filled = perigee.zeros { width, width }, 1
  plate[1]:fill(1)
  for _, band in ipairs(bands) do
    plate:slice { filled + 1, filled + #band }:assign(band)
    filled = filled + #band
  end
  return plate
end

local function main(world)
  local first, last = world:share(options.size)
  assert(first <= last, "there are more ranks than rows")
  local u = perigee.zeros { last - first + 3, width }
  if world.rank == 0 then u[1]:fill(1) end

  perigee.reset_report()
  local start = perigee.clock()
  local solution, sweeps, change = solve(world, u)
  local seconds, report = perigee.clock() - start, perigee.report()
  local moved = world:allreduce(report.bytes_to_device + report.bytes_to_host, "max")
  local bands = world:gather(solution:slice { 2, #u - 1 })
  if not bands then return end

  local plate, middle = join(bands), math.ceil(width / 2)
  local outcome = change < options.tolerance and "converged" or "NOT converged"
  local summary = "%s after %d sweeps on %d ranks in %.3f s; the last change was %.3g"
  print(summary:format(outcome, sweeps, world.size, seconds, change))
  print(("the centre is at %.4f; by symmetry it tends to 0.25"):format(plate[middle][middle]))
  local traffic = "a rank moved at most %.0f bytes a sweep to and from its device; a row has %d"
  print(traffic:format(moved / sweeps, 8 * width))
  if options.save then perigee.save(options.save, plate) end
  if options.picture then perigee.image(plate, options.picture, { colors = "inferno" }) end
end

mpi.run(function(world)
  perigee.offload({ device = options.device }, function()
    main(world)
  end)
end)
