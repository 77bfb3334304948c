local nbody = require "perigee.nbody"
local perigee = require "perigee"
local support = require "spec.study.support"

-- Four argon atoms after 50 steps, as LAMMPS (22 Jul 2025) prints them: temperature, pressure,
-- kinetic and potential energy. Lengths are in `angstrom`, and velocities in `speed`.
local SYSTEMS = {
  real = {
    angstrom = 1,
    mass = 39.948,
    epsilon = 0.238,
    speed = 1e-3,
    dt = 5,
    bar = 1 / 1.01325,
    lammps = { 64.6280166983, 53.2876025372, 0.577931525058, -1.20116395118 },
  },
  metal = {
    angstrom = 1,
    mass = 39.948,
    epsilon = 0.0103,
    speed = 1,
    dt = 0.005,
    bar = 1,
    lammps = { 64.5890926867, 54.1840792808, 0.0250463864583, -0.0519602072236 },
  },
  si = {
    angstrom = 1e-10,
    mass = 6.63e-26,
    epsilon = 1.65e-21,
    speed = 100,
    dt = 5e-15,
    bar = 1e5,
    lammps = { 64.5622921032, 5411883.75023, 4.01120794878e-21, -8.32442912991e-21 },
  },
}

local POSITION = { { 1, 1, 1 }, { 4.6, 1.3, 1 }, { 2.5, 4.4, 1.5 }, { 2.8, 2, 9.9 } }
local VELOCITY = { { 1, 0, -2 }, { -1, 2, 0 }, { 0, -1, 1 }, { 0, -1, 1 } }

for name, system in pairs(SYSTEMS) do
  describe(name .. " units", function()
    local angstrom = system.angstrom
    local function argon(cutoff)
      local sigma = 3.4 * angstrom
      return nbody.lennard_jones {
        epsilon = system.epsilon,
        sigma = sigma,
        cutoff = cutoff * angstrom,
      }
    end

    it("give what LAMMPS gives", function()
      local sim <close> = nbody.simulation {
        bodies = nbody.bodies {
          position = perigee.array(POSITION) * angstrom,
          velocity = perigee.array(VELOCITY) * (1.0 * system.speed),
          mass = system.mass,
          box = { 12 * angstrom, 12 * angstrom, 12 * angstrom },
        },
        pair = argon(5.5),
        dt = system.dt,
        units = name,
        precision = "double",
        device = "cpu",
      }
      sim:run(50)
      local m = sim:measure()
      for k, found in ipairs { m.temperature, m.pressure, m.kinetic, m.potential } do
        assert.close(system.lammps[k], found, 1e-10)
      end
    end)

    for thermostat, precision in pairs { langevin = "mixed", bussi = "single" } do
      it(("hold liquid argon at 100 K and 500 bar under %s"):format(thermostat), function()
        local sim <close> = nbody.simulation {
          bodies = support.fcc(4, 0.019 / angstrom ^ 3, 100, { mass = system.mass }),
          pair = argon(8.5),
          thermostat = nbody[thermostat] { temperature = 100, seed = 1 },
          barostat = nbody.cell_rescale {
            pressure = 500 * system.bar,
            compressibility = 1e-4 / system.bar,
            damping = 200 * system.dt,
            seed = 1,
          },
          dt = system.dt,
          units = name,
          precision = precision,
          device = "cpu",
        }
        sim:run(1000)
        local temperature, pressure = nbody.average(), nbody.average()
        for _ = 1, 400 do
          sim:run(10)
          temperature:add(sim:measure().temperature)
          pressure:add(sim:measure().pressure / system.bar)
        end
        assert.close(100, temperature:mean(), 0.03)
        assert.close(500, pressure:mean(), 0.06)
      end)
    end
  end)
end
