local devices = require "spec.support.devices"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local support = require "spec.study.support"

-- A Mackay icosahedron of one or two shells.
local function icosahedron(shells, spacing)
  local golden, corners = (1 + math.sqrt(5)) / 2, {}
  for k = 0, 11 do
    local corner = perigee.zeros(3)
    corner[k % 3 + 1], corner[(k + 1) % 3 + 1] = (-1) ^ (k // 3), golden * (-1) ^ (k // 6)
    corners[k + 1] = corner * (spacing / corner:norm())
  end
  local position = { { 0, 0, 0 } }
  for i, a in ipairs(corners) do
    position[#position + 1] = a:totable()
    for j = 1, shells == 2 and i or 0 do
      if (a - corners[j]):norm() < 1.1 * spacing then
        position[#position + 1] = (a + corners[j]):totable()
      end
    end
  end
  local noise = perigee.random({ #position, 3 }, { seed = 1 })
  return perigee.array(position) + 0.05 * spacing * noise
end

local function cluster(shells, more)
  more = more or {}
  more.bodies, more.pair =
    nbody.bodies { position = icosahedron(shells, 1.1) }, nbody.lennard_jones {}
  return nbody.simulation(more)
end

local function largest_force(sim)
  local largest = 0
  for _, f in ipairs(sim.force:totable()) do
    largest = math.max(largest, math.sqrt(f[1] ^ 2 + f[2] ^ 2 + f[3] ^ 2))
  end
  return largest
end

describe("sim:minimize", function()
  devices.each(function(device)
    for shells, energy in ipairs { -44.326801, -279.248470 } do
      it(("relaxes the icosahedron of %d shells"):format(shells), function()
        local sim <close> = cluster(shells, { device = device })
        local minimum = sim:minimize()
        assert.equal("converged", minimum.reason)
        assert.within(energy, minimum.energy, 1e-6)
        assert.is_true(minimum.force <= 1e-6 and minimum.evaluations < 80)
        assert.close(energy, sim:measure().potential, 1e-5)
        assert.equal(0, sim.step)
      end)
    end

    it("finds it in single precision", function()
      local sim <close> = cluster(2, { device = device, precision = "single" })
      local minimum = sim:minimize()
      assert.is_true(minimum.converged)
      assert.close(-279.248470, minimum.energy, 1e-5)
    end)

    it("restores a crystal although its energy jumps at the cutoff", function()
      local law = nbody.lennard_jones { cutoff = 2.5, tail = true }
      local sim <close> = nbody.simulation {
        bodies = support.shaken(4, 1.05),
        pair = law,
        device = device,
        precision = "double",
      }
      local perfect <close> =
        nbody.simulation { bodies = support.fcc(4, 1.05), pair = law, precision = "double" }
      local minimum = sim:minimize { force_tolerance = 1e-9 }
      assert.is_true(minimum.converged)
      assert.close(perfect:measure().potential, minimum.energy, 1e-12)
      assert.close(minimum.energy, sim:measure().potential, 1e-14)
      assert.close(largest_force(sim), minimum.force, 1e-3)
    end)
  end)

  it("quenches a liquid, and bodies that overlap", function()
    local law = nbody.lennard_jones { cutoff = 2.5 }
    local bodies = nbody.bodies {
      position = perigee.random({ 800, 3 }, { seed = 1 }) * 9.5,
      box = { 9.5, 9.5, 9.5 },
    }
    local sim <close> = nbody.simulation { bodies = bodies, pair = law, device = "cpu" }
    local minimum = sim:minimize()
    assert.is_true(minimum.converged)
    assert.within(-7, minimum.energy / 800, 0.3)
  end)

  it("works in SI units", function()
    local sim <close> = nbody.simulation {
      bodies = nbody.bodies { position = icosahedron(1, 3.7e-10), mass = 6.6e-26, units = "si" },
      pair = nbody.lennard_jones { sigma = 3.4e-10, epsilon = 1.65e-21 },
    }
    assert.within(-44.326801, sim:minimize().energy / 1.65e-21, 1e-6)
  end)

  it("finds the bottom of a distant trap", function()
    local sim <close> = nbody.simulation {
      bodies = support.dimers { 1 },
      external = function(x, y, z)
        return (x - 1e5) ^ 2 + 3 * y ^ 2 + math.cos(z - 1)
      end,
      device = "cpu",
    }
    assert.is_true(sim:minimize().converged)
    assert.within(1e5, sim.position[2][1], 1e-5)
  end)

  it("says when it runs out of iterations, or can go no further", function()
    local sim <close> = cluster(2, { precision = "double" })
    local before = sim:measure().potential
    local minimum = sim:minimize { max_iterations = 3 }
    assert.same(
      { false, "iterations", 3 },
      { minimum.converged, minimum.reason, minimum.iterations }
    )
    assert.matches("not converged", tostring(minimum))
    assert.is_true(minimum.energy < before)
    assert.close(largest_force(sim), minimum.force, 1e-12)
    minimum = sim:minimize { force_tolerance = 0 }
    assert.same({ false, "stalled" }, { minimum.converged, minimum.reason })
    assert.is_true(minimum.force < 1e-11 and minimum.iterations < 1000)
  end)

  it("leaves the simulation as it was after an error", function()
    local law = nbody.lennard_jones { cutoff = 2.5 }
    local sim <close> = nbody.simulation { bodies = support.dimers { 0 }, pair = law }
    assert.fails(function()
      sim:minimize()
    end, "coincide")
    sim.position[2][1] = 2 ^ (1 / 6)
    assert.close(-1, sim:measure().potential, 1e-6)
    assert.fails(function()
      sim:minimize { force_tolerance = -1 }
    end, "force_tolerance must be")
  end)

  it("has nothing to do for no bodies", function()
    local sim <close> = nbody.simulation { bodies = nbody.bodies { position = {} } }
    assert.is_true(sim:minimize().converged)
  end)
end)
