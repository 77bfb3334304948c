-- What the specs of files share.
local pending = require "spec.support.pending"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local paths = require "spec.support.paths"

local support = {}

function support.sample(name)
  return paths.root .. "/spec/files/samples/" .. name
end

function support.text_of(name)
  return files.read(support.sample(name))
end

-- Everything that bodies hold, as plain tables.
function support.plain(bodies)
  local all = { species = bodies.species, values = {} }
  for _, name in ipairs { "position", "velocity", "mass", "type", "id", "frozen" } do
    all[name] = bodies[name] and bodies[name]:totable()
  end
  for name, values in pairs(bodies.values or {}) do
    all.values[name] = values:totable()
  end
  local box = bodies.box
  all.box = box and { box.vectors, box.origin, box.periodic }
  return all
end

-- A small hot liquid, in a periodic box or else with every pair in open space.
function support.liquid(given)
  return nbody.simulation {
    bodies = nbody.lattice {
      kind = "fcc",
      cells = 3,
      density = 0.8,
      temperature = 3,
      seed = 1,
      periodic = not given.open,
    },
    pair = nbody.lennard_jones { cutoff = not given.open and 2.5 or nil },
    dt = 0.005,
    device = given.device,
    precision = given.precision,
  }
end

function support.state(sim)
  return { sim.step, sim.time, sim.position:totable(), sim.velocity:totable(), sim:measure().total }
end

-- Replaces the first occurrence of a plain text.
function support.edited(text, old, new)
  local first, last = text:find(old, 1, true)
  return text:sub(1, assert(first, old) - 1) .. new .. text:sub(last + 1)
end

-- A program of the benchmarks' peers. Without it, the calling spec becomes pending.
function support.peer(environment, name)
  local home = os.getenv "PERIGEE_PEERS" or os.getenv "HOME" .. "/.cache/perigee-peers"
  local path = ("%s/%s/bin/%s"):format(home, environment, name)
  if not files.exists(path) then
    pending("needs " .. name .. ", which scripts/bench/run.lua --install fetches")
  end
  return path
end

return support
