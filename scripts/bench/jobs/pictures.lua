-- Pictures, from data in memory to a finished file.
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local tools = require "bench.tools"

---@param prepare fun(): fun(path: string)
local function row(name, job, suffix, prepare)
  return {
    name = "picture-" .. name,
    job = job,
    ours = function()
      local stem, draw = os.tmpname(), prepare()
      local seconds = tools.best(function()
        draw(stem .. suffix)
      end, 2)
      os.remove(stem .. suffix)
      os.remove(stem)
      return seconds
    end,
  }
end

local function crystal(cells)
  return function()
    local bodies = nbody.lattice { kind = "fcc", cells = cells }
    return function(path)
      nbody.render(bodies, path)
    end
  end
end

return {
  row("render", "10,976 bodies in 900² pixels", ".png", crystal(14)),
  row("render-large", "108,000 bodies in 900² pixels", ".png", crystal(30)),
  row("image", "a smooth matrix of 1000²", ".png", function()
    local x = perigee.linspace(-6, 6, 1000)
    local waves = x:sin() * x:reshape { 1000, 1 }:cos()
    return function(path)
      perigee.image(waves, path)
    end
  end),
  row("plot", "a line of a million points", ".svg", function()
    local y = perigee.random(1000000, { seed = 1 })
    return function(path)
      perigee.plot({ y = y }, path)
    end
  end),
}
