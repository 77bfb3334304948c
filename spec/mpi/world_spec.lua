local support = require "spec.mpi.support"

support.describe("the world of mpi.run", function()
  for ranks = 1, 4 do
    support.checks("world", ranks)
  end
end)
