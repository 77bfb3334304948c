-- What the example studies share: their common options, and tables of results.
local example = require "example"
local perigee = require "perigee"

local study = { count = example.count, run = example.run }

---@param name string
---@param description string
---@return table parser
function study.parser(name, description)
  local parser = require "argparse"(name, description)
  parser:option("--device", "Where to run, such as cpu or opencl.")
  example.count(parser, "--seed", "Of every random number.", 1)
  return parser
end

---Adds an option that takes a number.
---@param parser table
---@param name string
---@param description string
---@param default? number
function study.number(parser, name, description, default)
  parser:option(name, description, default and tostring(default), tonumber)
end

---Prints a result.
---@param name string
---@param value any
function study.show(name, value)
  print(("%-20s %s"):format(name, value))
end

---Prints a diffusion constant with its error.
---@param name string
---@param diffusion number
---@param uncertainty number
function study.show_diffusion(name, diffusion, uncertainty)
  study.show(name, ("%.3g +/- %.2g"):format(diffusion, uncertainty))
end

---Saves arrays of one length as the columns of a CSV file.
---@param path string
---@param columns perigee.Array[]
function study.save(path, columns)
  local rows = perigee.zeros { #columns[1], #columns }
  for k, column in ipairs(columns) do
    rows:slice({ 1, #column }, { k, k }):assign(column:reshape { #column, 1 })
  end
  perigee.save(path, rows)
  print("wrote " .. path)
end

return study
