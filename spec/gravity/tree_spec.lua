local child = require "spec.support.child"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local gravity = require "spec.support.gravity"
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local function simulation(bodies, law, settings)
  settings = settings or { device = "cpu" }
  settings.bodies, settings.pair = bodies, nbody.gravity(law)
  return nbody.simulation(settings)
end

-- A Plummer sphere after `change(bodies)`, with what the direct sum gives for it.
local function case_of(n, law, change)
  local bodies = nbody.plummer { n = n, seed = n }
  if change then change(bodies) end
  local direct <close> = simulation(bodies, law)
  law.theta = 0.5
  local case = {
    bodies = bodies,
    law = law,
    totals = direct:measure(),
    force = direct.force:copy(),
  }
  case.acceleration = gravity.acceleration(direct):copy()
  return case
end

local cases = {
  ["a Plummer sphere"] = case_of(5000, { softening = 0.01 }),
  ["a sphere with no softening"] = case_of(1500, { G = 3 }),
  ["a sphere with wide softening"] = case_of(1500, { softening = 0.5 }),
  ["two bodies"] = case_of(2, {}),
  ["one more body than a group"] = case_of(97, {}),
  ["varied masses and test bodies"] = case_of(1500, { softening = 0.01 }, function(bodies)
    bodies.mass = (perigee.random(1500, { seed = 1, low = -1 }):maximum(0) * 10) ^ 3
  end),
  ["a disc"] = case_of(1500, { softening = 0.01 }, function(bodies)
    bodies.position:slice({}, 3):fill(0)
  end),
  ["an escaper at 1e12"] = case_of(1500, {}, function(bodies)
    bodies.position[700] = { 1e12, -3e11, 0 }
  end),
  ["an escaper from a handful"] = case_of(20, {}, function(bodies)
    bodies.position[7] = { 1e12, 0, 0 }
  end),
  ["many bodies at one point"] = case_of(1500, { softening = 0.01 }, function(bodies)
    bodies.position:slice { 1, 1000 }:fill(0.25)
  end),
  ["bodies that crowd towards a point"] = case_of(400, { softening = 1e-3 }, function(bodies)
    for i = 1, 300 do
      bodies.position[i] = { 0.25 ^ i, 0, 0 }
    end
  end),
  ["a cluster in SI units"] = case_of(1500, { G = 6.6743e-11 }, function(bodies)
    bodies.position, bodies.mass = bodies.position * 3e16, perigee.full(1500, 2e30)
  end),
}

local far_pair = case_of(1500, {}, function(bodies)
  bodies.position:slice { 1, 700 }:add(1e5, bodies.position:slice { 1, 700 })
end)

devices.each(function(device)
  local function check(case, precision)
    local sim <close> =
      simulation(case.bodies, case.law, { device = device, precision = precision })
    local totals = sim:measure()
    assert.close(case.totals.potential, totals.potential, 2e-4)
    assert.within(case.totals.virial, totals.virial, 2e-3 * -case.totals.potential)
    assert.is_true((sim.force - case.force):norm() <= 2e-3 * case.force:norm())
    local miss = gravity.acceleration(sim) - case.acceleration
    assert.is_true(miss:norm() <= 2e-3 * case.acceleration:norm())
  end

  for name, case in pairs(cases) do
    it("matches the direct sum for " .. name, function()
      check(case, "double")
      check(case, "single")
    end)
  end

  it("keeps its accuracy in two clusters 1e5 apart", function()
    check(far_pair, "mixed")
  end)

  it("pulls an escaper by the whole cluster", function()
    local case = cases["an escaper at 1e12"]
    local sim <close> = simulation(case.bodies, case.law, { device = device })
    assert.close(case.force[700], sim.force[700], 1e-5)
  end)

  it("names coincident bodies that are not softened", function()
    local bodies = cases["many bodies at one point"].bodies
    local sim <close> = simulation(bodies, { theta = 0.5 }, { device = device })
    assert.fails(function()
      sim:forces()
    end, "bodies 1 and 2 coincide")
  end)

  it("runs alike however it is split, measured or restored", function()
    local case, folder <close> = cases["varied masses and test bodies"], files.temporary()
    for _, law in ipairs { case.law, { softening = 0.01 } } do
      local whole <close> = simulation(case.bodies, law, { device = device, dt = 1e-4 })
      local first <close> = simulation(case.bodies, law, { device = device, dt = 1e-4 })
      whole:run(4)
      first:run { steps = 2, callback = first.measure }
      first:save(folder:file "half")
      local second <close> = nbody.restore(folder:file "half", { device = device })
      second:run(2)
      assert.equal(0, (whole.velocity - second.velocity):norm())
    end
  end)
end)

describe("the tree", function()
  local sphere = cases["a Plummer sphere"]

  it("gains accuracy as fast as quadrupoles should", function()
    local function miss(theta)
      local sim <close> = simulation(sphere.bodies, { softening = 0.01, theta = theta })
      return (sim.force - sphere.force):norm() / sphere.force:norm()
    end
    assert.is_true(miss(0.5) > 1e-5 and miss(0.25) < miss(0.5) / 8)
    assert.is_true(miss(1) < 1e-2)
    assert.equal(0, miss(0))
  end)

  it("stays quick where the direct sum would take a minute", function()
    local bodies = nbody.plummer { n = 500000, seed = 1 }
    bodies.position:slice { 1, 490000 }:fill(0.25)
    bodies.position[500000] = { 1e12, 0, 0 }
    local sim <close> = simulation(bodies, { softening = 0.01, theta = 0.5 })
    assert.close(-0.98 ^ 2 / 2 / 0.01, sim:measure().potential, 1e-3)
  end)

  it("gives the same forces with each instruction set, thread count, and under Oclgrind", function()
    local source = [[
      local nbody = require "perigee.nbody"
      local pair = nbody.gravity { softening = 0.01, theta = 0.7 }
      local sim = nbody.simulation { bodies = nbody.plummer { n = %d, seed = 1 }, pair = pair }
      print(sim:measure().potential, sim.force:norm())]]
    local function numbers(output)
      local potential, force = output:match "(%S+)%s+(%S+)"
      return { tonumber(potential), tonumber(force) }
    end
    local function run(n, env)
      return numbers(child.output(child.lua(source:format(n), { env = env })))
    end
    local expected = run(20000, { PERIGEE_DEVICE = "serial" })
    for _, simd in ipairs(devices.instruction_sets) do
      local env = { PERIGEE_DEVICE = "cpu", PERIGEE_SIMD = simd, OMP_NUM_THREADS = 3 }
      assert.close(expected, run(20000, env), 1e-6)
    end
    assert.close(
      run(150, { PERIGEE_DEVICE = "serial" }),
      numbers(child.oclgrind(source:format(150))),
      1e-6
    )
  end)
end)
