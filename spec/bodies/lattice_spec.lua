local bodies = require "perigee.nbody.bodies"
local nbody = require "perigee.nbody"
local units = require "perigee.nbody.units"

local function sums(made)
  local mv2, momentum = 0, { 0, 0, 0 }
  for i, v in ipairs(made.velocity:totable()) do
    local mass = made.mass and made.mass[i] or 1
    for d = 1, 3 do
      mv2, momentum[d] = mv2 + mass * v[d] ^ 2, momentum[d] + mass * v[d]
    end
  end
  return mv2, momentum
end

local function temperature(made, name)
  local system = units.get(name)
  return sums(made) * system.mv2_to_energy / system.boltzmann / (3 * made.n - 3)
end

local function neighbours_of_first(made)
  local points, nearest, count = made.position:totable(), math.huge, 0
  for j = 2, #points do
    local r2 = 0
    for d = 1, 3 do
      local delta = points[j][d] - points[1][d]
      r2 = r2 + (delta - made.box[d] * math.floor(delta / made.box[d] + 0.5)) ^ 2
    end
    if r2 < nearest - 1e-9 then
      nearest, count = r2, 0
    end
    if r2 < nearest + 1e-9 then count = count + 1 end
  end
  return count, math.sqrt(nearest)
end

describe("nbody.lattice", function()
  for kind, facts in pairs {
    sc = { 1, 6, 1 },
    bcc = { 2, 8, 0.75 ^ 0.5 },
    fcc = { 4, 12, 0.5 ^ 0.5 },
  } do
    it("builds " .. kind, function()
      local made = nbody.lattice { kind = kind, cells = { 3, 4, 5 }, spacing = 2 }
      local count, distance = neighbours_of_first(made)
      assert.same({ 60 * facts[1], facts[2] }, { made.n, count })
      assert.close(2 * facts[3], distance, 1e-14)
      local dense = nbody.lattice { kind = kind, cells = 3, density = 0.8442 }
      assert.close(0.8442, dense.n / dense.box.volume, 1e-14)
    end)
  end

  it("is at rest, and in open space if not periodic", function()
    local made = nbody.lattice { cells = 2, periodic = false }
    assert.is_nil(made.box)
    assert.equal(0, made.velocity:norm())
    assert.same({ 1, 1, 1 }, made.position[8]:totable())
  end)

  it("has exactly its temperature and no momentum, with unequal masses", function()
    local mass = {}
    for i = 1, 108 do
      mass[i] = 1 + i % 3
    end
    local made =
      nbody.lattice { kind = "fcc", cells = 3, temperature = 1.44, seed = 1, mass = mass }
    assert.close(1.44, temperature(made), 1e-13)
    assert.within({ 0, 0, 0 }, select(2, sums(made)), 1e-12)
  end)

  it("draws Maxwell's distribution", function()
    local v = nbody.lattice({ cells = 30, temperature = 1, seed = 2 }).velocity
    local squares = v * v
    assert.within(3, (squares * squares):sum() / 81000, 0.1)
  end)

  it("repeats with a seed, and tells the seed that it drew", function()
    local drawn = nbody.lattice { cells = 2, temperature = 1 }
    local again = nbody.lattice { cells = 2, temperature = 1, seed = drawn.seed }
    assert.same(drawn.velocity:totable(), again.velocity:totable())
    local other = nbody.lattice { cells = 2, temperature = 1 }
    assert.are_not.same(drawn.velocity:totable(), other.velocity:totable())
  end)

  for name, mass in pairs { real = 39.948, metal = 39.948, si = 6.63e-26 } do
    it("gives the temperature its meaning in " .. name .. " units", function()
      local made = nbody.lattice { cells = 3, temperature = 85, seed = 3 }
      assert.close(85, temperature(made), 1e-13)
      made.mass = mass
      assert.close(85, temperature(bodies.resolve(made, name), name), 1e-13)
    end)
  end

  it("gives argon its known speed", function()
    local made = nbody.lattice { cells = 10, temperature = 300, mass = 39.948, units = "metal" }
    assert.close(4.328, made.velocity:norm() / math.sqrt(made.n - 1), 1e-3)
  end)

  it("keeps edited velocities, unless their units are in doubt", function()
    local made = nbody.lattice { cells = 2, temperature = 1, mass = 1 }
    made.velocity[1][1] = 9
    assert.equal(9, bodies.resolve(made).velocity[1][1])
    assert.fails(function()
      bodies.resolve(made, "real")
    end, 'units = "real"')
  end)

  it("draws for the temperature that the bodies have by then", function()
    local made = nbody.lattice { cells = 2, temperature = 1, seed = 1 }
    made.temperature = 3
    assert.close(3 * 21, (sums(made)), 1e-13)
  end)

  it("lends its velocities to any bodies that are given a temperature", function()
    local made = nbody.lattice { cells = 2, temperature = 3, seed = 1 }
    local given = nbody.bodies { position = made.position, temperature = 3, seed = 1 }
    local edited = nbody.bodies { position = made.position, velocity = made.position }
    edited.temperature, edited.seed = 3, 1
    assert.same(made.velocity:totable(), given.velocity:totable())
    assert.same(made.velocity:totable(), edited.velocity:totable())
    assert.fails(function()
      nbody.bodies { position = made.position, velocity = made.position, temperature = 1 }
    end, "not both")
  end)

  it("gives masses by the types that the bodies have by then", function()
    local made = nbody.lattice { cells = { 2, 1, 1 }, mass_by_type = { 1, 5 } }
    made.type[2] = 2
    assert.same({ 1, 5 }, bodies.resolve(made).mass:totable())
  end)

  it("refuses a field that nothing would read", function()
    assert.fails(function()
      nbody.lattice({ cells = 2 }).velocities = 1
    end, 'did you mean "velocity"')
  end)

  it("leaves frozen bodies at rest", function()
    local frozen = { true, false, false, false, false, false, false, true }
    local made = nbody.lattice { cells = 2, temperature = 2, seed = 1, frozen = frozen }
    assert.equal(0, made.velocity[8]:norm())
    assert.close(2 * 18, (sums(made)), 1e-13)
    made = nbody.lattice { cells = { 2, 1, 1 }, temperature = 2, frozen = { true, false } }
    assert.close(2 * 3, (sums(made)), 1e-13)
  end)

  it("builds any range alone, to the same bits", function()
    local given = { kind = "fcc", cells = 3, temperature = 1, seed = 4 }
    local whole, part = nbody.lattice(given), bodies.resolve(nbody.lattice(given), nil, 11, 50)
    for _, name in ipairs { "position", "velocity", "id" } do
      assert.same({ table.unpack(whole[name]:totable(), 11, 50) }, part[name]:totable())
    end
    assert.equal(2, bodies.resolve(nbody.lattice { cells = 1000 }, nil, 999999999).n)
  end)

  for text, given in pairs {
    ["cells must be a positive whole number, not -1"] = { cells = -1 },
    ["cells is missing"] = {},
    ["too many"] = { cells = 1e5 },
    ["not both"] = { cells = 2, spacing = 1, density = 1 },
    ["temperature must be"] = { cells = 2, temperature = -1 },
    ['"sc", "bcc", "fcc"'] = { cells = 2, kind = "hcp" },
  } do
    it("refuses: " .. text, function()
      assert.fails(function()
        nbody.lattice(given)
      end, text)
    end)
  end
end)
