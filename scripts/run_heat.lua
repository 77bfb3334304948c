-- Steady heat flow in a plate with one hot edge, by Jacobi sweeps. The grids stay on the device,
-- and each sweep sends back one number.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"
local example = require "example"

local parser = example.parser("run_heat", "Solves for the temperature of a square plate.")
example.count(parser, "--size", "Interior points along each side.", 127)
example.count(parser, "--sweeps", "The most sweeps to make.", 1000000)
parser:option("--tolerance", "The change at which to stop.", "1e-7", tonumber)
parser:option("--picture", "A PNG file to write.")

local sweep = perigee.kernel(function(new, old)
  local change = 0.0
  for i = 2, #old - 1 do
    for j = 2, #old[i] - 1 do
      new[i][j] = 0.25 * (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1])
      change = math.max(change, math.abs(new[i][j] - old[i][j]))
    end
  end
  return change
end)

example.run(parser, function(options)
  local n = options.size + 2
  local u = perigee.zeros { n, n }
  u[1]:fill(1)
  local v = u:copy()
  if options.explain then print(sweep:explain(v, u)) end

  local start, sweeps, change = perigee.clock(), 0, math.huge
  while change >= options.tolerance and sweeps < options.sweeps do
    change = sweep(v, u)
    u, v, sweeps = v, u, sweeps + 1
  end
  local seconds, middle = perigee.clock() - start, math.ceil(n / 2)

  local outcome = change < options.tolerance and "converged" or "NOT converged"
  local summary = "%s after %d sweeps in %.3f s; the last change was %.3g"
  print(summary:format(outcome, sweeps, seconds, change))
  print(("the centre is at %.4f; by symmetry it tends to 0.25"):format(u[middle][middle]))
  if options.picture then perigee.image(u, options.picture, { colors = "inferno" }) end
end)
