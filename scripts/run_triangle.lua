-- A triangular nest whose outer loop must run in order. Called once for each row, its kernel takes
-- to the device only the parts of two rows that are not there yet.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"
local example = require "example"

local parser = example.parser("run_triangle", "Shows which regions of an array a kernel moves.")
example.count(parser, "--size", "Rows and columns of the matrix, at least 4.", 512)

-- i and j count from 0, and subscripts from 1.
local subtract_row = perigee.kernel(function(x, i)
  local n = #x
  for j = i, n - i - 1 do
    x[n - 1 - i][j + 1] = x[n - 1 - i][j + 1] - x[n - 2 - i][j + 1]
  end
end)

example.run(parser, function(options)
  local n = options.size
  if n < 4 then error("--size must be at least 4", 0) end
  local x = perigee.random({ n, n }, { seed = 1, device = "cpu" })
  local expected = x:totable()
  if options.explain then print(subtract_row:explain(x, 1)) end

  perigee.reset_report()
  for i = 0, math.floor(n / 2) - 1 do
    subtract_row(x, i)
    subtract_row.body(expected, i)
  end
  local moved = perigee.report().bytes_to_device
  print(("%d of the matrix's %d bytes went to the device"):format(moved, 8 * x.size))
  local difference = (x - perigee.array(expected)):abs():max()
  print(("the largest difference from plain Lua is %g"):format(difference))
end)
