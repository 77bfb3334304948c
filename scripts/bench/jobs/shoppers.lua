-- Shoppers and batches of small matrix products, beside libxsmm.
local perigee = require "perigee"
local tools = require "bench.tools"

---@param ... any
---@return fun(): number, string
local function libxsmm(...)
  local settings = {
    arguments = { ... },
    libraries = { "xsmm", "openblas", "dl", "pthread" },
    packages = "libxsmm-dev and libopenblas-openmp-dev",
  }
  return function()
    return tools.c_peer("products.c", settings)
  end
end

local rows = {
  {
    name = "shoppers",
    job = "65536 shoppers of 64x64",
    target = 0.95,
    peer = libxsmm("shop", 65536),
    ours = function()
      local shoppers = perigee.shoppers { count = 65536, dimension = 64, a = 123, b = 456 }
      return tools.best(function()
        shoppers:shop():close()
      end)
    end,
  },
}

for _, side in ipairs { 8, 23, 64, 100 } do
  local count = 4000000 // (side * side)
  rows[#rows + 1] = {
    name = "matmul-" .. side,
    job = ("%d products of random %dx%d f32 matrices"):format(count, side, side),
    peer = libxsmm("batch", count, side),
    ours = function()
      local a <close> = perigee.random({ count, side, side }, { seed = 1, dtype = "f32" })
      local b <close> = perigee.random({ count, side, side }, { seed = 2, dtype = "f32" })
      local c <close> = perigee.zeros({ count, side, side }, "f32")
      return tools.best(function()
        perigee.matmul(a, b, c)
      end)
    end,
  }
end

return rows
