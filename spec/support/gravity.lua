-- Gravity by a direct sum in plain Lua.
local gravity = {}

-- `law` has G and softening. Gives force, acceleration, potential and virial.
function gravity.direct_sum(bodies, law)
  local x, mass = bodies.position:totable(), bodies.mass:totable()
  local G, softening2 = law.G or 1, (law.softening or 0) ^ 2
  local exact = { force = {}, acceleration = {}, potential = 0.0, virial = 0.0 }
  for i, a in ipairs(x) do
    local ax, ay, az, m = 0.0, 0.0, 0.0, mass[i]
    for j, b in ipairs(x) do
      if j ~= i and mass[j] > 0 then
        local dx, dy, dz = b[1] - a[1], b[2] - a[2], b[3] - a[3]
        local r2 = dx * dx + dy * dy + dz * dz
        local depth = G * mass[j] / math.sqrt(r2 + softening2)
        local pull = depth / (r2 + softening2)
        ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        exact.potential = exact.potential - m * depth / 2
        exact.virial = exact.virial - m * pull * r2 / 2
      end
    end
    exact.acceleration[i], exact.force[i] = { ax, ay, az }, { m * ax, m * ay, m * az }
  end
  return exact
end

-- Starts a simulation at rest, and gives the velocities after a kick of 1.
function gravity.acceleration(sim)
  sim.velocity:fill(0)
  sim:kick(1)
  return sim.velocity
end

return gravity
