-- Lennard-Jones forces by a direct sum in plain Lua, and systems to try them on.
local nbody = require "perigee.nbody"

local pairs_of = {}

pairs_of.precisions = { "double", "mixed", "single" }
pairs_of.force_tolerance = { double = 1e-12, mixed = 5e-5, single = 5e-4 }
pairs_of.energy_tolerance = { double = 1e-10, mixed = 1e-5, single = 1e-4 }

local function entry(value, a, b)
  return type(value) == "table" and value[a][b] or value
end

local function cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end

local function dot(a, b)
  return a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
end

local function lennard_jones(epsilon, sigma, r)
  local s6 = (sigma / r) ^ 6
  return 4 * epsilon * s6 * (s6 - 1), 24 * epsilon * s6 * (2 * s6 - 1) / r
end

-- Calls visit(x, y, z) for each image of a separation that may be within `reach`.
local function image_walker(box, reach)
  if not box then
    return function(x, y, z, visit)
      visit(x, y, z)
    end
  end
  local a, b, c = table.unpack(box.vectors)
  local normals, spans = { cross(b, c), cross(c, a), cross(a, b) }, {}
  local volume = dot(a, normals[1])
  for v = 1, 3 do
    spans[v] = reach * math.sqrt(dot(normals[v], normals[v])) / math.abs(volume)
  end
  local function range(v, x, y, z)
    if not box.periodic[v] then return 0, 0 end
    local turns = (normals[v][1] * x + normals[v][2] * y + normals[v][3] * z) / volume
    return math.ceil(turns - spans[v]), math.floor(turns + spans[v])
  end
  return function(x, y, z, visit)
    local i0, i1 = range(1, x, y, z)
    if i0 > i1 then return end
    local j0, j1 = range(2, x, y, z)
    local k0, k1 = range(3, x, y, z)
    for i = i0, i1 do
      for j = j0, j1 do
        for k = k0, k1 do
          visit(
            x - i * a[1] - j * b[1] - k * c[1],
            y - i * a[2] - j * b[2] - k * c[2],
            z - i * a[3] - j * b[3] - k * c[3]
          )
        end
      end
    end
  end
end

-- `law` has epsilon, sigma and cutoff, as numbers or matrices, and shift. Gives force, potential
-- and virial (a matrix).
function pairs_of.direct_sum(bodies, law)
  local x, kind = bodies.position:totable(), bodies.type:totable()
  local force, potential, virial = {}, 0.0, { { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }
  local reach = 0
  for i = 1, #x do
    force[i] = { 0.0, 0.0, 0.0 }
    for b = 1, type(law.cutoff) == "table" and #law.cutoff or 1 do
      reach = math.max(reach, entry(law.cutoff or 0, kind[i], b))
    end
  end
  local each_image, i, j = image_walker(law.cutoff and bodies.box, reach), 0, 0
  local function visit(dx, dy, dz)
    local r = math.sqrt(dx * dx + dy * dy + dz * dz)
    local cutoff = entry(law.cutoff or math.huge, kind[i], kind[j])
    if r >= cutoff or r == 0 and i == j then return end
    local epsilon = entry(law.epsilon or 1, kind[i], kind[j])
    local sigma = entry(law.sigma or 1, kind[i], kind[j])
    local energy, push = lennard_jones(epsilon, sigma, r)
    if law.shift then
      local edge_energy, edge_push = lennard_jones(epsilon, sigma, cutoff)
      energy = energy - edge_energy
      if law.shift == "force" then
        energy, push = energy + (r - cutoff) * edge_push, push - edge_push
      end
    end
    local share, apart = i == j and 0.5 or 1, { dx, dy, dz }
    potential = potential + share * energy
    for d = 1, 3 do
      local part = push * apart[d] / r
      force[i][d] = force[i][d] + part
      force[j][d] = force[j][d] - part
      for e = 1, 3 do
        virial[d][e] = virial[d][e] + share * part * apart[e]
      end
    end
  end
  for first = 1, #x do
    local a = x[first]
    for second = first, #x do
      local b = x[second]
      i, j = first, second
      each_image(a[1] - b[1], a[2] - b[2], a[3] - b[3], visit)
    end
  end
  return { force = force, potential = potential, virial = virial }
end

-- n points near the sites of a cubic grid, as a table. `place(x, y, z, i)` may move each.
function pairs_of.jostled(n, spacing, seed, place)
  math.randomseed(seed)
  local side, points = math.ceil(n ^ (1 / 3) - 1e-9), {}
  local function near(site)
    return (site + 0.24 * (math.random() - 0.5)) * spacing
  end
  for i = 0, n - 1 do
    local x, y, z = near(i // (side * side)), near(i // side % side), near(i % side)
    points[i + 1] = place and { place(x, y, z, i + 1) } or { x, y, z }
  end
  return points, side * spacing
end

-- A case is {bodies =, law =, units =}. Its direct sum is found once.
function pairs_of.check(assert, case, device, precision)
  case.exact = case.exact or pairs_of.direct_sum(case.bodies, case.law)
  local sim <close> = nbody.simulation {
    bodies = case.bodies,
    pair = nbody.lennard_jones(case.law),
    units = case.units,
    device = device,
    precision = precision,
  }
  local exact, found = case.exact, sim:measure()
  assert.close(exact.force, sim.force, pairs_of.force_tolerance[precision])
  assert.close(exact.potential, found.potential, pairs_of.energy_tolerance[precision])
  local trace = exact.virial[1][1] + exact.virial[2][2] + exact.virial[3][3]
  assert.close(trace, found.virial, pairs_of.force_tolerance[precision])
  if found.volume then
    local tensor = require("perigee").array(found.pressure_tensor) * found.volume
    assert.close(exact.virial, tensor, pairs_of.force_tolerance[precision])
  end
end

return pairs_of
