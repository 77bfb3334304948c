-- What the checks of several modules use.
local assert = require "luassert"
local nbody = require "perigee.nbody"

local common = {}

-- The action must raise an error, at a line of the checks, that has this text.
function common.fails(text, action)
  local ok, message = pcall(action)
  assert.is_false(ok, "expected an error")
  assert.matches("^[^\n]*checks/[%w_]+%.lua:%d+: ", message)
  assert.matches(text, message, 1, true)
end

function common.with(base, more)
  local both = {}
  for _, part in ipairs { base, more } do
    for name, value in pairs(part) do
      both[name] = value
    end
  end
  return both
end

function common.crystal(more)
  local given = { kind = "fcc", cells = 5, density = 0.8442, temperature = 2, seed = 1 }
  return nbody.lattice(common.with(given, more))
end

-- The options of a melt, with some replaced.
function common.melt(more)
  return common.with({
    bodies = common.crystal(),
    pair = nbody.lennard_jones { cutoff = 2.5, shift = "force" },
    dt = 0.005,
    precision = "double",
    device = "cpu",
  }, more)
end

function common.shared(world, given)
  return nbody.simulation(common.with(given, { comm = world }))
end

-- Every body is on one rank.
function common.check_census(world, sim)
  local seen, count = {}, 0
  for _, ids in ipairs(world:allgather(sim.id:totable())) do
    for _, id in ipairs(ids) do
      assert(not seen[id], "a body is on two ranks")
      seen[id], count = true, count + 1
    end
  end
  assert.equal(sim.n, count)
end

-- A shared simulation against one process, which the first rank alone runs on the CPU. `act` does
-- the same to both, and its totals and bodies must then agree.
function common.compare(world, given, act, tolerance)
  tolerance = tolerance or 1e-10
  local sim <close> = common.shared(world, given)
  act(sim)
  common.check_census(world, sim)
  local found, bodies = sim:measure(), sim:bodies()
  local totals = world:allgather(found.total)
  assert.equal(totals[1], found.total)
  if world.rank > 0 then return end
  local alone <close> = nbody.simulation(common.with(given, { device = "cpu" }))
  act(alone)
  local expected = alone:measure()
  for _, name in ipairs { "kinetic", "potential", "virial", "temperature", "mass" } do
    assert.close(expected[name], found[name], tolerance)
  end
  assert.close(alone.position, bodies.position, tolerance)
  assert.close(alone.velocity, bodies.velocity, tolerance)
  assert.same(alone.id:totable(), bodies.id:totable())
end

function common.steps(count)
  return function(sim)
    sim:run(count)
  end
end

return common
