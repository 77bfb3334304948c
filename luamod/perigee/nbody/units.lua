-- Systems of units, with the meanings and the constants that LAMMPS gives them.
local options = require "perigee.options"

local units = {}

---@class perigee.Units
---@field name string
---@field boltzmann number energy per unit of temperature
---@field mv2_to_energy number mass times velocity squared, as energy; force over mass divides by it
---@field pressure number energy over volume, as pressure
---@field coulomb number charge squared over distance, as energy
---@field gravity number the default for G
---@field ase_velocity? number ASE's unit of velocity in these units, where lengths are Angstroms

local METAL_MV2 = 1.0364269e-4

---@type table<string, perigee.Units>
local SYSTEMS = {
  reduced = {
    name = "reduced",
    boltzmann = 1.0,
    mv2_to_energy = 1.0,
    pressure = 1.0,
    coulomb = 1.0,
    gravity = 1.0,
  },
  real = {
    name = "real",
    boltzmann = 0.0019872067,
    mv2_to_energy = 48.88821291 ^ 2,
    pressure = 68568.415,
    coulomb = 332.06371,
    gravity = 1.0,
    ase_velocity = METAL_MV2 ^ -0.5 / 1000,
  },
  metal = {
    name = "metal",
    boltzmann = 8.617343e-5,
    mv2_to_energy = METAL_MV2,
    pressure = 1.6021765e6,
    coulomb = 14.399645,
    gravity = 1.0,
    ase_velocity = METAL_MV2 ^ -0.5,
  },
  si = {
    name = "si",
    boltzmann = 1.3806504e-23,
    mv2_to_energy = 1.0,
    pressure = 1.0,
    coulomb = 8.9876e9,
    gravity = 6.6743e-11,
  },
}

units.rule = options.one_of("reduced", "real", "metal", "si")

---The system of a name. Nil means reduced units, and a system stands for itself.
---@param given? string|perigee.Units
---@return perigee.Units
function units.get(given)
  if type(given) == "table" then given = given.name end
  return SYSTEMS[options.value("perigee.nbody", "units", given or "reduced", units.rule)]
end

return units
