local nbody = require "perigee.nbody"

local support = {}

function support.fcc(cells, density, temperature, more)
  local given =
    { kind = "fcc", cells = cells, density = density, temperature = temperature, seed = 1 }
  for name, value in pairs(more or {}) do
    given[name] = value
  end
  return nbody.lattice(given)
end

-- A lattice whose bodies are moved by up to a tenth of their spacing.
function support.shaken(cells, density, more)
  local bodies = support.fcc(cells, density, nil, more)
  local noise = require "perigee".random({ bodies.n, 3 }, { seed = 2 })
  bodies.position = bodies.position + (noise - 0.5) * 0.2 * density ^ (-1 / 3)
  return bodies
end

function support.lennard_jones(r, p)
  local s = (p.sigma / r) ^ 6
  return 4 * p.epsilon * (s * s - s)
end

-- By a five-point difference.
function support.slope(f, x, h)
  return (8 * (f(x + h) - f(x - h)) - (f(x + 2 * h) - f(x - 2 * h))) / (12 * h)
end

-- A random smooth function of r and p, as source.
function support.random_energy(random)
  local leaves = { "r", "r", "r", "p.a", "p.b", "1.5", "2" }
  local forms = {
    "(X + X)",
    "(X - X)",
    "(X * X)",
    "(X * X)",
    "(X / (1 + X ^ 2))",
    "(- X)",
    "X ^ 3",
    "(X / r ^ 5)",
    "math.exp(- X ^ 2 / 9)",
    "math.log(1 + X ^ 2)",
    "math.sqrt(1 + X ^ 2)",
    "math.sin(X)",
    "math.cos(X)",
    "math.atan(X)",
    "math.atan(X, 2 + r)",
    "math.tan(math.sin(X))",
    "(p.a / r) ^ p.b",
    "math.asin(math.sin(X) / 2)",
    "math.acos(math.cos(X) / 2)",
    "(1 + X ^ 2) ^ -1.5",
    "(2 + math.sin(X)) ^ math.cos(X)",
    "math.log(r + X ^ 2, 10)",
    "math.abs(X)",
    "math.min(X, X)",
    "math.max(X, X)",
    "(r < 1.3 and X or X)",
    "(X >= X and X or X)",
    "(X % 3)",
  }
  local function grow(depth)
    if depth == 0 then return leaves[random(#leaves)] end
    return (
      forms[random(#forms)]:gsub("X", function()
        return "(" .. grow(random(depth // 2, depth - 1)) .. ")"
      end)
    )
  end
  return grow(3)
end

-- Bodies in pairs at the given distances, too far from each other for a cutoff of 4.
function support.dimers(distances)
  local position = {}
  for k, r in ipairs(distances) do
    position[2 * k - 1], position[2 * k] = { 0, 10 * k, 0 }, { r, 10 * k, 0 }
  end
  return nbody.bodies { position = position }
end

-- Checks a law's energy and forces on dimers against the Lua function and its differences.
function support.check_dimers(assert, energy, parameters, given, tolerance)
  local distances, force, sum, size = {}, {}, 0, 0
  local function at(r)
    return energy(r, parameters)
  end
  for k = 1, 24 do
    local r = 0.8 + k * 0.0871
    local slope = support.slope(at, r, 1e-4)
    -- A seam or a jump lies too close for differences.
    if math.abs(slope - support.slope(at, r, 3e-5)) < 1e-8 * (1 + math.abs(slope)) then
      distances[#distances + 1], force[#force + 1] = r, -slope
      sum, size = sum + at(r), math.max(size, math.abs(at(r)), math.abs(slope))
    end
  end
  assert.is_true(#distances >= 12)
  given.bodies = support.dimers(distances)
  given.pair = nbody.pair { energy = energy, parameters = parameters, cutoff = 3 }
  local sim <close> = nbody.simulation(given)
  assert.within(sum, sim:measure().potential, tolerance * size * #distances)
  for k, expected in ipairs(force) do
    assert.within(expected, sim.force[2 * k][1], math.max(tolerance, 1e-8) * size)
  end
end

-- Every function of kernels/laws/functions.h, and a whole and a fractional power of a negative.
function support.every_function(r, p)
  return math.exp(-p.a * r)
    + math.exp(-200 * r)
    + math.log(r) * math.sin(3 * r)
    + math.cos(r) / r
    + math.tan(r / 3)
    + math.asin(r / 4) * math.acos(r / 5)
    + math.atan(r, 2 - r)
    + r // 0.7 / 9
    + (r - 2) ^ p.n
    + (p.a / r) ^ p.b
    + (1 + r) ^ (r / 2)
    + math.sqrt(r + p.a)
    + (r < p.a and (1 - r / p.a) ^ p.b or 0)
end

support.every_parameter = { a = 1.7, b = 2.5, n = 3 }

-- The same functions as a field, which compiles much faster than a pair law.
function support.check_functions(assert, device, precision)
  local position, force, sum = {}, {}, 0
  local function energy(x)
    return support.every_function(x, support.every_parameter)
  end
  for k = 1, 24 do
    local x = 0.8 + k * 0.0871
    position[k], force[k] = { x, 0, 0 }, { -support.slope(energy, x, 1e-4), 0, 0 }
    sum = sum + energy(x)
  end
  local sim <close> = nbody.simulation {
    bodies = nbody.bodies { position = position },
    external = energy,
    device = device,
    precision = precision,
  }
  assert.close(sum, sim:measure().potential, precision == "double" and 1e-14 or 1e-6)
  assert.close(force, sim.force, precision == "double" and 1e-9 or 3e-6)
end

return support
