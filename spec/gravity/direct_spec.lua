local devices = require "spec.support.devices"
local gravity = require "spec.support.gravity"
local nbody = require "perigee.nbody"
local pairs_of = require "spec.support.pairs"
local perigee = require "perigee"

local SUN, AU, G = 1.989e30, 1.496e11, 6.6743e-11

-- Bodies on a jostled grid, so that no close pair dominates. `mass_of(i)` gives their masses.
local function case_of(n, spacing, law, mass_of, units)
  local mass = {}
  for i = 1, n do
    mass[i] = mass_of(i)
  end
  local position = pairs_of.jostled(n, spacing, n)
  local bodies = nbody.bodies { position = position, mass = mass, units = units }
  return { bodies = bodies, law = law, exact = gravity.direct_sum(bodies, law) }
end

local function varied(i)
  return 0.5 + i * 7 % 11
end

local cases = {
  ["three bodies"] = case_of(3, 1, {}, varied),
  ["many bodies, with G and softening"] = case_of(333, 1, { G = 2.5, softening = 0.7 }, varied),
  ["a few test bodies"] = case_of(7, 1, {}, function(i)
    return i % 2 * 3
  end),
  ["test bodies among others"] = case_of(300, 1, {}, function(i)
    return i % 3 * 1e-3
  end),
  ["test bodies round one star"] = case_of(200, 1, {}, function(i)
    return i == 99 and 5 or 0
  end),
  ["a star, planets and probes in SI units"] = case_of(40, AU, { G = G }, function(i)
    return i == 20 and SUN or i % 2 == 0 and 6e24 or 800
  end, "si"),
  ["stars a parsec apart in SI units"] = case_of(60, 3e16, { G = G }, function(i)
    return SUN * varied(i)
  end, "si"),
}

devices.each(function(device)
  for _, precision in ipairs(pairs_of.precisions) do
    local function simulation(bodies, law, dt)
      local pair = nbody.gravity(law)
      return nbody.simulation {
        bodies = bodies,
        pair = pair,
        dt = dt,
        device = device,
        precision = precision,
      }
    end

    for name, case in pairs(cases) do
      it(("sums %s in %s precision"):format(name, precision), function()
        local sim <close> = simulation(case.bodies, case.law)
        local found, tolerance = sim:measure(), pairs_of.force_tolerance[precision]
        assert.close(case.exact.force, sim.force, tolerance)
        assert.close(case.exact.potential, found.potential, pairs_of.energy_tolerance[precision])
        assert.close(case.exact.virial, found.virial, tolerance)
        assert.close(case.exact.acceleration, gravity.acceleration(sim), tolerance)
      end)
    end

    it("takes Jupiter round the Sun in SI units, in " .. precision .. " precision", function()
      local jupiter = { mass = 1.898e27, a = 5.2 * AU, e = 0.05 }
      local bodies = nbody.from_elements { mass = SUN, orbits = { jupiter }, units = "si" }
      local period = nbody.elements(bodies)[1].period
      local sim <close> = simulation(bodies, {}, period / 300)
      sim:set { integrator = "yoshida4" }
      sim:run(300)
      local found, mu = sim:measure(), G * (SUN + jupiter.mass)
      local reduced_mass = SUN * jupiter.mass / (SUN + jupiter.mass)
      local spin = reduced_mass * math.sqrt(mu * jupiter.a * (1 - 0.05 ^ 2))
      assert.close(-G * SUN * jupiter.mass / (2 * jupiter.a), found.total, 1e-4)
      assert.close({ 0, 0, spin }, found.angular_momentum, 1e-4)
      assert.close(bodies.position, sim.position, 1e-3)
    end)
  end

  it("conserves momentum to rounding", function()
    local pair = nbody.gravity { softening = 0.05 }
    local bodies = nbody.plummer { n = 150, seed = 1 }
    local sim <close> = nbody.simulation {
      bodies = bodies,
      pair = pair,
      dt = 0.01,
      device = device,
    }
    local before = sim:measure()
    sim:run(100)
    local after = sim:measure()
    assert.within({ 0, 0, 0 }, after.momentum, 1e-15)
    assert.within({ 0, 0, 0 }, after.centre_of_mass, 1e-15)
    assert.within(before.angular_momentum, after.angular_momentum, 1e-15)
  end)

  it("names coincident bodies, unless they are softened or both massless", function()
    local function forces(mass, softening)
      local bodies = nbody.bodies {
        position = { { 1, 0, 0 }, { 0, 0, 0 }, { 1, 0, 0 } },
        mass = mass,
      }
      local pair = nbody.gravity { softening = softening }
      local sim <close> = nbody.simulation { bodies = bodies, pair = pair, device = device }
      return sim:forces():totable()
    end
    assert.fails(function()
      forces(1)
    end, "bodies 1 and 3 coincide")
    assert.close({ 2 * 2 ^ -1.5, 0, 0 }, forces(1, 1)[2], 1e-15)
    assert.same({ 0, 0, 0 }, forces { 0, 1, 0 }[1])
    assert.same({ 0, 0, 0 }, forces(0)[2])
  end)
end)

describe("nbody.gravity", function()
  local three = cases["three bodies"].bodies

  it("is in double precision by default, and can be set later", function()
    assert.equal("double", nbody.simulation { bodies = three, pair = nbody.gravity() }.precision)
    local sim <close> = nbody.simulation { bodies = three, precision = "double" }
    sim:set { pair = nbody.gravity() }
    assert.close(cases["three bodies"].exact.force, sim.force, 1e-12)
  end)

  it("computes in double by itself where masses differ too much for mixed precision", function()
    local case = case_of(40, 1, {}, function(i)
      return i == 1 and 1e30 or 1e-30
    end)
    local settings = { bodies = case.bodies, pair = nbody.gravity(), precision = "mixed" }
    assert.close(case.exact.acceleration, gravity.acceleration(nbody.simulation(settings)), 1e-12)
  end)

  it("is shared among devices", function()
    local case = cases["many bodies, with G and softening"]
    local team = { "cpu", "checking:1" }
    local settings = { bodies = case.bodies, pair = nbody.gravity(case.law), devices = team }
    settings.shares = { 1, 1 }
    assert.close(case.exact.force, nbody.simulation(settings).force, 1e-12)
  end)

  it("lets a test body cost only its own row", function()
    local mass = perigee.zeros(1e6) -- as sources, they would take minutes
    mass[1] = 1
    local bodies = nbody.bodies { position = perigee.random({ 1e6, 3 }, { seed = 1 }), mass = mass }
    local sim <close> = nbody.simulation { bodies = bodies, pair = nbody.gravity(), device = "cpu" }
    local apart = sim.position[1] - sim.position[1e6]
    assert.close(apart / apart:norm() ^ 3, gravity.acceleration(sim)[1e6], 1e-14)
  end)

  it("refuses what it cannot do", function()
    assert.fails(function()
      nbody.gravity { theta = 1.5 }
    end, "theta must be a number from 0 to 1")
    assert.fails(function()
      nbody.gravity { softening = -1 }
    end, "softening must be")
    assert.fails(function()
      nbody.gravity { cutoff = 3 }
    end, 'unknown option "cutoff"')
    assert.fails(function()
      nbody.bodies { position = three.position, mass = { 1, -1, 1 } }
    end, "mass")
    local function fails(settings, message)
      settings.bodies = nbody.bodies { position = three.position, mass = settings.bodies }
      settings.pair = settings.pair or nbody.gravity()
      assert.fails(function()
        nbody.simulation(settings)
      end, message)
    end
    fails({ pair = nbody.gravity { theta = 0.5 }, devices = { "cpu", "serial" } }, "one device")
    fails({ box = { 9, 9, 9 } }, "gravity needs open space")
    fails({ bodies = { 1, 0, 1 }, pair = nbody.lennard_jones() }, "only gravity can move it")
    fails({ bodies = { 1e30, 1e-20, 1 }, precision = "single" }, "f32 cannot hold")
    fails({ bodies = 1e41, precision = "single" }, "cannot hold a mass of 1e+41")
  end)
end)
