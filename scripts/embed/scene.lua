-- A script for host.c: a square sheet of bodies relaxes.
-- luacheck: read globals nbody
---@diagnostic disable: undefined-global
local start = ...

local sim = nbody.simulation {
  bodies = nbody.bodies { position = start },
  pair = nbody.lennard_jones { epsilon = 1, sigma = 1 },
  dt = 0.005,
  device = "cpu",
}

return function()
  sim:run(100)
  return sim.position
end
