-- Laws written in Lua, thermostats and the minimiser.
local melt = require "bench.peers.melt"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local tools = require "bench.tools"

local function morse(r, p)
  local e = math.exp(-p.steepness * (r - p.well))
  return e * e - 2 * e
end

local function yukawa(r, p)
  return p.strength * math.exp(-p.screening * r) / r
end

local function lennard_jones(r, p)
  return 4 * p.epsilon * ((p.sigma / r) ^ 12 - (p.sigma / r) ^ 6)
end

---The melt of 32,000 bodies, once it has warmed up.
---@param energy? function absent: the built-in law
---@param parameters? table
---@param thermostat? perigee.Bath
---@return perigee.Simulation
local function melted(energy, parameters, thermostat)
  local sim = nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc",
      cells = 20,
      density = melt.density,
      temperature = melt.temperature,
      seed = 1,
    },
    pair = energy and nbody.pair { energy = energy, parameters = parameters, cutoff = melt.cutoff }
      or nbody.lennard_jones { cutoff = melt.cutoff },
    dt = melt.dt,
  }
  sim:run(melt.warm_up)
  sim:set { thermostat = thermostat }
  return sim
end

---@param sim perigee.Simulation it is closed afterwards
---@param steps integer
---@return number
local function seconds_a_step(sim, steps)
  local closing <close> = sim
  return tools.best(function()
    closing:run(steps)
  end, 2) / steps
end

---@param name string
---@param energy function
---@param parameters table
---@param expression string the same for OpenMM
---@return table row
local function beside_openmm(name, energy, parameters, expression)
  return {
    name = "law-" .. name:lower(),
    job = ("The melt with %s's law in Lua, a step"):format(name),
    target = 10,
    peer = function()
      local sim <close> = melted(energy, parameters)
      local state = perigee.zeros { 2, sim.n, 3 }
      state[1]:assign((sim:wrapped()))
      state[2]:assign(sim.velocity)
      perigee.save(tools.path "custom_force.npy", state)
      return tools.python_peer("custom_force.py", "custom_force.npy", sim.box[1], expression)
    end,
    ours = function()
      return seconds_a_step(melted(energy, parameters), 300)
    end,
  }
end

local function built_in_melt()
  return seconds_a_step(melted(), 300), "the built-in law, with no thermostat"
end

---@param name "langevin"|"bussi"
---@return table row
local function thermostatted(name)
  return {
    name = "thermostat-" .. name,
    job = ("The melt under nbody.%s, a step"):format(name),
    target = 0.8,
    peer = built_in_melt,
    ours = function()
      return seconds_a_step(melted(nil, nil, nbody[name] { temperature = 0.72, seed = 1 }), 300)
    end,
  }
end

local UNIT = { sigma = 1, epsilon = 1 }

---@param law perigee.Law
---@return number
local function all_pairs(law)
  local bodies = nbody.lattice { kind = "fcc", cells = 16, density = 1, periodic = false }
  return seconds_a_step(nbody.simulation { bodies = bodies, pair = law, dt = melt.dt }, 5)
end

---A cluster of 38, and places to start from: its minimum, shaken as in basin hopping.
---@return perigee.Simulation
---@return perigee.Array
local function hops()
  local sim = nbody.simulation {
    bodies = nbody.bodies { position = perigee.random({ 38, 3 }, { seed = 1 }) * 3.4 },
    pair = nbody.lennard_jones {},
    precision = "double",
  }
  sim:minimize()
  return sim, sim.position + (perigee.random({ 300, 38, 3 }, { seed = 2 }) - 0.5) * 0.76
end

return {
  beside_openmm("Morse", morse, { steepness = 5, well = 1.12 }, "e*e-2*e; e=exp(-5*(r-1.12))"),
  beside_openmm("Yukawa", yukawa, { strength = 200, screening = 4 }, "200*exp(-4*r)/r"),
  {
    name = "law-lennard-jones",
    job = "The melt with Lennard-Jones in Lua, a step",
    target = 0.77,
    peer = built_in_melt,
    ours = function()
      return seconds_a_step(melted(lennard_jones, UNIT), 300)
    end,
  },
  {
    name = "law-allpairs",
    job = "All pairs of 16384 bodies with Lennard-Jones in Lua, a step",
    target = 0.77,
    peer = function()
      return all_pairs(nbody.lennard_jones {}), "the built-in law"
    end,
    ours = function()
      return all_pairs(nbody.pair { energy = lennard_jones, parameters = UNIT })
    end,
  },
  thermostatted "langevin",
  thermostatted "bussi",
  {
    name = "minimize-38",
    job = "A minimisation of 38 bodies, as in basin hopping",
    target = 2,
    peer = function()
      perigee.save(tools.path "starts.npy", (select(2, hops())))
      return tools.python_peer("minimize.py", "starts.npy")
    end,
    ours = function()
      local sim <close>, starts = hops()
      return tools.best(function()
        for k = 1, #starts do
          sim.position = starts[k]
          sim:minimize { force_tolerance = 1e-4 }
        end
      end) / #starts
    end,
  },
}
