-- What perigee costs a process: loading it, and sharing the cores with another process.
local tools = require "bench.tools"

---Runs Lua source in several processes at once. Each prints a time, and the longest is returned.
---@param source string
---@param processes integer
---@param settings string variables, as a shell takes them
---@return number seconds
local function slowest(source, processes, settings)
  local prelude = ("dofile(%q) "):format(tools.folder .. "../prelude.lua")
  local script = (settings .. ' lua5.4 -e "$0" & '):rep(processes) .. "wait"
  local longest = 0
  for line in tools.run { "sh", "-c", script, prelude .. source }:gmatch "[^\n]+" do
    longest = math.max(longest, (assert(tonumber(line), line)))
  end
  return longest
end

local REQUIRE = [[
  local start = os.clock()
  require "perigee"
  require "perigee.nbody"
  print(os.clock() - start)]]

local FIRST_ARRAY = [[
  local perigee = require "perigee"
  local start = perigee.clock()
  perigee.zeros(3):sum()
  print(perigee.clock() - start)]]

local MELT = [[
  local perigee, nbody = require "perigee", require "perigee.nbody"
  local sim = nbody.simulation {
    bodies = nbody.lattice { kind = "fcc", cells = 10, density = 0.8442, temperature = 1.44 },
    pair = nbody.lennard_jones { cutoff = 2.5 }, dt = 0.005, device = "cpu",
  }
  local start = perigee.clock()
  repeat sim:run(10) until perigee.clock() - start > 1
  print((perigee.clock() - start) / sim.step)]]

return {
  {
    name = "process-require",
    job = "Processor time to load perigee and perigee.nbody",
    ours = function()
      return slowest(REQUIRE, 1, "")
    end,
  },
  {
    name = "process-first-array",
    job = "A first array operation, which looks for OpenCL devices",
    ours = function()
      return slowest(FIRST_ARRAY, 1, "")
    end,
  },
  {
    name = "process-first-array-cpu",
    job = "The same with PERIGEE_DEVICE=cpu",
    ours = function()
      return slowest(FIRST_ARRAY, 1, "PERIGEE_DEVICE=cpu")
    end,
  },
  {
    name = "process-alone",
    job = "A melt of 4000 bodies, a step",
    ours = function()
      return slowest(MELT, 1, "")
    end,
  },
  {
    name = "process-shared",
    job = "The same in two processes at once, each with a thread for every core",
    ours = function()
      return slowest(MELT, 2, "")
    end,
    peer = function()
      return slowest(MELT, 2, "GOMP_SPINCOUNT=300000"), "perigee with libgomp's default spinning"
    end,
  },
}
