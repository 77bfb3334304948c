local devices = require "spec.support.devices"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local pairs_of = require "spec.support.pairs"

-- A reference file's lines as bodies. `columns` says where the mass, position and velocity start.
local function read(name, columns, mass_unit, speed_unit)
  local given = { mass = {}, position = {}, velocity = {} }
  for line in io.lines(files.reference("gravity/" .. name)) do
    local words = {}
    for word in line:gmatch "%S+" do
      words[#words + 1] = tonumber(word) or word
    end
    if #words > 0 and words[1] ~= "#" then
      local x, v, speed = columns[2], columns[3], speed_unit or 1
      table.insert(given.mass, words[columns[1]] * (mass_unit or 1))
      table.insert(given.position, { table.unpack(words, x, x + 2) })
      table.insert(given.velocity, { words[v] * speed, words[v + 1] * speed, words[v + 2] * speed })
    end
  end
  return nbody.bodies(given)
end

devices.each(function(device)
  local function simulation(bodies, settings)
    settings.bodies, settings.pair, settings.device = bodies, nbody.gravity(), device
    return nbody.simulation(settings)
  end

  for _, precision in ipairs(pairs_of.precisions) do
    local tolerance = pairs_of.energy_tolerance[precision]

    it("gives the energies of the Benchmarks Game in " .. precision .. " precision", function()
      local bodies = read("benchmarks_game.txt", { 8, 2, 5 }, 4 * math.pi ^ 2, 365.24)
      bodies.velocity[1] = (bodies.velocity * bodies.mass:reshape { 5, 1 }):sum(1) / -bodies.mass[1]
      local sim <close> =
        simulation(bodies, { integrator = "euler", dt = 0.01, precision = precision })
      local miss = math.max(5e-10, 0.169 * tolerance) -- the published values have nine digits
      assert.within(-0.169075164, sim:measure().total, miss)
      sim:run(1000)
      assert.within(-0.169087605, sim:measure().total, miss)
    end)

    it("gives the energies of NBabel's cluster in " .. precision .. " precision", function()
      local sim <close> =
        simulation(read("nbabel_input128.txt", { 2, 3, 6 }), { precision = precision })
      assert.close({ 0.25, -0.5 }, { sim:measure().kinetic, sim:measure().potential }, tolerance)
    end)
  end

  it("closes the figure of eight as Verlet should", function()
    local bodies = read("figure_eight.txt", { 1, 2, 5 })
    for steps, expected in pairs {
      [1000] = "6.40e-05",
      [2000] = "1.60e-05",
      [4000] = "4.03e-06",
    } do
      local sim <close> = simulation(bodies, { dt = 6.32591398 / steps })
      sim:run(steps)
      assert.equal(expected, ("%.2e"):format((sim.position - bodies.position):abs():max()))
    end
  end)

  it("converges on a Kepler orbit at each integrator's order", function()
    local function at(anomaly)
      return nbody.from_elements {
        orbits = { { mass = 0.25, a = 1, e = 0.4, mean_anomaly = anomaly } },
      }
    end
    for integrator, order in pairs { euler = 1, verlet = 2, yoshida4 = 4 } do
      local misses = {}
      for k, steps in ipairs { 100, 200 } do
        local sim <close> = simulation(at(1), { integrator = integrator, dt = 2 / steps })
        sim:run(steps)
        misses[k] = (sim.position - at(1 + 2 * math.sqrt(1.25)).position):norm()
      end
      assert.within(order, math.log(misses[1] / misses[2], 2), 0.03)
    end
  end)
end)
