local child = require "spec.support.child"

describe("under Oclgrind", function()
  it("the baths, a field and the minimiser have no races and stay in bounds", function()
    local output = child.oclgrind [[
      local nbody = require "perigee.nbody"
      local sim = nbody.simulation {
        bodies = nbody.lattice { kind = "sc", cells = 5, density = 1, temperature = 1, seed = 1 },
        barostat = nbody.cell_rescale { pressure = 1 },
        thermostat = nbody.langevin { temperature = 1 },
        dt = 0.01,
      }
      sim:run(1)
      sim:set { thermostat = nbody.bussi { temperature = 1 } }
      sim:run(1)
      local function trap(x, _, _, body) return body.mass * (x - 2) ^ 2 end
      sim:set { barostat = false, external = trap }
      io.write(sim:minimize().reason)]]
    assert.equal("converged", output)
  end)
end)
