local nbody = require "perigee.nbody"
local perigee = require "perigee"
local support = require "spec.study.support"
local units = require "perigee.nbody.units"

-- Four argon atoms after 50 steps, as LAMMPS (22 Jul 2025) prints them: temperature, pressure,
-- kinetic and potential energy. Lengths are in `angstrom`, and velocities in `speed`.
local SYSTEMS = {
  real = {
    angstrom = 1,
    mass = 39.948,
    epsilon = 0.238,
    speed = 1e-3,
    dt = 5,
    lammps = { 64.6280166983, 53.2876025372, 0.577931525058, -1.20116395118 },
  },
  metal = {
    angstrom = 1,
    mass = 39.948,
    epsilon = 0.0103,
    speed = 1,
    dt = 0.005,
    lammps = { 64.5890926867, 54.1840792808, 0.0250463864583, -0.0519602072236 },
  },
  si = {
    angstrom = 1e-10,
    mass = 6.63e-26,
    epsilon = 1.65e-21,
    speed = 100,
    dt = 5e-15,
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
      it(("move argon under %s and the barostat as reduced units do"):format(thermostat), function()
        -- The same state and noise in any units, given what they make of the reduced ones.
        local function run(in_units, sigma, epsilon, mass)
          local constants = units.get(in_units)
          local time = sigma * math.sqrt(mass * constants.mv2_to_energy / epsilon)
          local temperature = epsilon / constants.boltzmann
          local pressure = constants.pressure * epsilon / sigma ^ 3
          local sim <close> = nbody.simulation {
            bodies = support.fcc(4, 0.8 / sigma ^ 3, temperature, { mass = mass }),
            pair = nbody.lennard_jones { epsilon = epsilon, sigma = sigma, cutoff = 2.5 * sigma },
            thermostat = nbody[thermostat] { temperature = 2 * temperature, seed = 1 },
            barostat = nbody.cell_rescale {
              pressure = 3 * pressure,
              compressibility = 0.3 / pressure,
              seed = 1,
            },
            dt = 0.005 * time,
            units = in_units,
            precision = precision,
            device = "cpu",
          }
          sim:run(60)
          return sim.velocity * (time / sigma), sim.box.volume / sigma ^ 3
        end
        local velocity, volume = run(name, 3.4 * angstrom, system.epsilon, system.mass)
        local reduced_velocity, reduced_volume = run("reduced", 1, 1, 1)
        assert.is_true(reduced_volume < 0.95 * 320)
        assert.close(reduced_volume, volume, 1e-5)
        assert.close(reduced_velocity, velocity, 1e-3)
      end)
    end
  end)
end
