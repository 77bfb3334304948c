-- The job of support.checks: lua5.4 run_checks.lua MODULE FOLDER.
require "spec.support.assertions"
local module, folder = ...

require("perigee.mpi").run(function(world)
  local lines = {}
  require("spec.mpi.checks." .. module)(function(name, body)
    local passed, message = pcall(body, world, folder)
    local outcome = "passed"
    for rank, its in ipairs(world:allgather(passed or tostring(message))) do
      if its ~= true and outcome == "passed" then
        outcome = ("rank %d: %s"):format(rank - 1, its)
      end
    end
    lines[#lines + 1] = ("[%q] = %q,\n"):format(name, outcome)
  end, world.size)
  if world.rank > 0 then return end
  local file <close> = assert(io.open(folder .. "/outcomes.lua", "w"))
  file:write("return {\n", table.concat(lines), "}\n")
end)
