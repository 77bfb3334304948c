-- A step of a softened Plummer sphere, by the direct sum and by the tree.
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local tools = require "bench.tools"

---@param n integer
---@param theta? number
---@param steps integer in each timed run
---@param target? number
---@return table row
local function row(n, theta, steps, target)
  return {
    name = ("gravity-%s-%s"):format(theta and "tree" or "direct", n == 1e6 and "million" or n),
    job = ("Gravity of %d bodies%s, a step"):format(n, theta and " with theta " .. theta or ""),
    target = target,
    peer = n < 1e6 and function()
      return tools.python_peer("gravity.py", theta and "tree" or "basic", n, steps)
    end or nil,
    ours = function()
      local sim <close> = nbody.simulation {
        bodies = nbody.plummer { n = n, seed = 1 },
        pair = nbody.gravity { softening = 0.01, theta = theta },
        dt = 1e-3,
      }
      return tools.best(function()
        sim:run(steps)
      end, 3) / steps
    end,
  }
end

-- pytreegrav softens in another way, so this sphere is not softened.
---@param theta? number
---@return perigee.Simulation
local function unsoftened(theta)
  local bodies = nbody.plummer { n = 100000, seed = 1 }
  return nbody.simulation { bodies = bodies, pair = nbody.gravity { theta = theta }, dt = 1e-9 }
end

local equal_error = {
  name = "gravity-pytreegrav",
  job = "The tree's forces on 100000 bodies, at equal error",
  peer = function()
    local finds = "import importlib.util as u; print(u.find_spec('pytreegrav'))"
    if tools.run { tools.program("py", "python"), "-c", finds }:find "^None" then
      tools.skip "pip install pytreegrav in the peers' py environment"
    end
    local exact <close>, tree = unsoftened(), unsoftened(0.5)
    perigee.save(tools.home .. "/work/position.npy", exact.position)
    perigee.save(tools.home .. "/work/force.npy", exact.force)
    local miss = (tree.force - exact.force):norm() / exact.force:norm()
    return tools.python_peer("treegrav.py", "position.npy", "force.npy", miss)
  end,
  ours = function()
    local sim <close> = unsoftened(0.5)
    return tools.best(function()
      sim:run(1)
    end, 3)
  end,
}

return {
  equal_error,
  row(5, nil, 100000),
  row(38, nil, 3000),
  row(500, nil, 50),
  row(8192, nil, 1, 10),
  row(4000, 0.5, 2),
  row(100000, 0.5, 1, 20),
  row(1000000, 0.5, 1),
}
