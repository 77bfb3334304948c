local child = require "spec.support.child"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"

local function measure(bodies)
  local sim <close> = nbody.simulation { bodies = bodies, pair = nbody.gravity(), device = "cpu" }
  return sim:measure()
end

describe("nbody.plummer", function()
  it("is in N-body units, and at rest at the origin", function()
    for n, tolerance in pairs { [2] = 1e-13, [1000] = 1e-13, [10000] = 1e-3 } do
      local found = measure(nbody.plummer { n = n, seed = 3 })
      assert.close({ 1, 0.25 }, { found.mass, found.kinetic }, 1e-12)
      assert.close(-0.5, found.potential, tolerance)
      assert.within({ { 0, 0, 0 }, { 0, 0, 0 } }, { found.centre_of_mass, found.momentum }, 1e-14)
    end
    assert.equal(0, measure(nbody.plummer { n = 50, virial_ratio = 0 }).kinetic)
    assert.same({ { 0, 0, 0 } }, nbody.plummer { n = 1 }.position:totable())
  end)

  it("has Plummer's profile, and keeps it", function()
    local fractions, expected = { 0.1, 0.5, 0.9 }, {}
    for k, fraction in ipairs(fractions) do
      expected[k] = 3 * math.pi / 16 / math.sqrt(fraction ^ (-2 / 3) - 1)
    end
    local sim <close> = nbody.simulation {
      bodies = nbody.plummer { n = 10000, seed = 1 },
      pair = nbody.gravity { softening = 0.01, theta = 0.8 },
      dt = 1 / 32,
      device = "cpu",
    }
    for _, time in ipairs { 0, 1.5 } do
      sim:run { time = time }
      for k, radius in ipairs(nbody.lagrangian_radii(sim, fractions)) do
        assert.close(expected[k], radius, 0.04)
      end
    end
  end)

  it("repeats with its seed, and refuses bad options", function()
    local drawn = nbody.plummer { n = 9 }
    assert.same(
      drawn.velocity:totable(),
      nbody.plummer { n = 9, seed = drawn.seed }.velocity:totable()
    )
    assert.fails(function()
      nbody.plummer {}
    end, "n is missing")
    assert.fails(function()
      nbody.plummer { n = 1e12 }
    end, "too many")
  end)
end)

describe("nbody.lagrangian_radii", function()
  local line = nbody.bodies {
    position = { { -4, 0, 0 }, { 1, 0, 0 }, { 2, 0, 0 } },
    mass = { 1, 2, 1 },
  }

  it("weighs bodies by mass, about the centre of mass or a given point", function()
    assert.same({ 4, 1, 2, 2 }, nbody.lagrangian_radii(line, { 1, 0.5, 0.51, 0.75 }))
    assert.same({ 0, 5 }, nbody.lagrangian_radii(line, { 0.25, 0.5 }, { centre = { -4, 0, 0 } }))
  end)

  it("refuses bad input", function()
    assert.fails(function()
      nbody.lagrangian_radii(line, { 50 })
    end, "fractions[1] must be")
    assert.fails(function()
      nbody.lagrangian_radii({}, { 0.5 })
    end, "bodies")
    local dust = nbody.bodies { position = line.position, mass = 0 }
    assert.fails(function()
      nbody.lagrangian_radii(dust, { 0.5 })
    end, "without mass")
  end)
end)

describe("orbital elements", function()
  it("put a body where the geometry says", function()
    local polar = {
      a = 2,
      e = 0.5,
      inclination = math.pi / 2,
      node = math.pi / 2,
      periapsis = math.pi / 2,
    }
    local bodies = nbody.from_elements { G = 2, mass = 3, orbits = { polar } }
    assert.within({ { 0, 0, 0 }, { 0, 0, 1 } }, bodies.position, 1e-15)
    assert.within({ 0, -3, 0 }, bodies.velocity[2], 1e-15)
  end)

  it("survive a round trip, for ellipses and hyperbolas", function()
    math.randomseed(5)
    local orbits = {}
    for k = 1, 200 do
      local bound = k % 4 > 0
      orbits[k] = {
        mass = math.random() * 1e-3,
        a = (bound and 1 or -1) * (0.1 + 10 * math.random()),
        e = bound and 0.01 + 0.98 * math.random() or 1.01 + 3 * math.random(),
        inclination = 0.01 + 3.1 * math.random(),
        node = 6.28 * math.random(),
        periapsis = 6.28 * math.random(),
        mean_anomaly = 6.28 * (math.random() - 0.5),
      }
    end
    local bodies = nbody.from_elements { orbits = orbits, G = 39.5 }
    local found = nbody.elements(bodies, { G = 39.5 })
    assert.within(orbits, found, 1e-9)
    assert.close(bodies.velocity, nbody.from_elements { orbits = found, G = 39.5 }.velocity, 1e-11)
    assert.within({ 0, 0, 0 }, measure(bodies).momentum, 1e-15)
  end)

  it("are defined for a circle in the plane, either way round", function()
    for _, inclination in ipairs { 0, math.pi } do
      local orbit = {
        a = 1,
        e = 0,
        inclination = inclination,
        node = 0,
        periapsis = 0,
        true_anomaly = 1,
      }
      local found = nbody.elements(nbody.from_elements { orbits = { orbit } })[1]
      assert.within({ orbit, 2 * math.pi }, { found, found.period }, 1e-14)
    end
  end)

  it("refuse what is no orbit", function()
    for message, orbit in pairs {
      ["an ellipse has"] = { a = 1, e = 1 },
      ["asymptotes"] = { a = -1, e = 2, true_anomaly = 3 },
      ["disagree"] = { a = 1, mean_anomaly = 1, true_anomaly = 2 },
      ["orbits[1]: a is missing"] = { e = 0.5 },
    } do
      assert.fails(function()
        nbody.from_elements { orbits = { orbit } }
      end, message)
    end
    assert.fails(function()
      nbody.from_elements { orbits = { a = 1 } }
    end, "a list of orbits")
    local bodies = nbody.from_elements { orbits = { { a = 1 } } }
    assert.fails(function()
      nbody.elements(bodies, { primary = 2 })
    end, "has no mass")
  end)
end)

describe("running to a time", function()
  local sim
  before_each(function()
    local bodies = nbody.bodies { position = { { 0, 0, 0 } }, velocity = { { 1, 0, 0 } } }
    sim = nbody.simulation { bodies = bodies, dt = 0.1, precision = "double", device = "cpu" }
  end)

  it("ends exactly there, by a shorter last step", function()
    assert.equal(3, sim:run { time = 0.25 })
    assert.same({ 0.25, 3, 0.1 }, { sim.time, sim.step, sim.dt })
    sim:run(1)
    assert.within({ 0.35, 0.35 }, { sim.time, sim.position[1][1] }, 1e-15)
  end)

  it("takes no sliver of a step for rounding", function()
    for k = 1, 50 do
      assert.equal(3, sim:run { time = k * 0.3 })
      assert.equal(k * 0.3, sim.time)
    end
    assert.equal(0, sim:run { time = 15 })
  end)

  it("goes backwards, and follows a callback that changes dt", function()
    sim:set { dt = -0.1 }
    local function halve()
      sim:set { dt = -0.05 }
    end
    assert.equal(2 + 17, sim:run { time = -1.02, every = 2, callback = halve })
    assert.within({ -1.02, -1.02 }, { sim.time, sim.position[1][1] }, 1e-15)
  end)

  it("refuses a time that is past, and steps as well", function()
    assert.fails(function()
      sim:run { time = -1 }
    end, "already past")
    assert.fails(function()
      sim:run { time = 1e300 }
    end, "too many steps")
    assert.fails(function()
      sim:run { time = 1, steps = 1 }
    end, "steps or time")
  end)
end)

describe("the gravity scripts", function()
  local function run(command)
    local folder <close> = files.temporary()
    table.move({ "--picture", folder:file "picture.svg" }, 1, 2, #command + 1, command)
    local out = child.output(child.script(command))
    assert.matches("<svg", folder:read "picture.svg")
    return out, tonumber(out:match "energy error +(%S+)")
  end

  it("keep the planets on their orbits", function()
    local out, energy_error = run { "run_planets.lua", "--years", 500, "--asteroids", 20 }
    assert.matches("Jupiter +5%.2", out)
    assert.is_true(math.abs(energy_error) < 1e-7)
  end)

  it("keep a Plummer sphere, and let a cold one collapse", function()
    for model, half_mass in pairs { plummer = { 0.7, 0.85 }, collapse = { 0.1, 0.3 } } do
      local out, energy_error = run { "run_cluster.lua", model, "--bodies", 1000, "--time", 1.125 }
      local radius = tonumber(out:match "(%S+) +%S+\nenergy error")
      assert.is_true(radius > half_mass[1] and radius < half_mass[2], out)
      assert.is_true(math.abs(energy_error) < 5e-3, out)
    end
  end)
end)
