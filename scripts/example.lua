-- What the kernel examples share: their common options, and errors without a traceback.
local perigee = require "perigee"

local example = {}

---@param name string
---@param description string
---@return table parser
function example.parser(name, description)
  local parser = require "argparse"(name, description)
  parser:option("--device", "Where to run, such as cpu or opencl.")
  parser:flag("--explain", "Print how the kernel runs.")
  return parser
end

---Adds an option that takes a positive whole number.
---@param parser table
---@param name string
---@param description string
---@param default integer
function example.count(parser, name, description, default)
  parser:option(name, description, tostring(default), function(text)
    local count = math.tointeger(tonumber(text) or 0)
    if count and count > 0 then return count end
    return nil, name .. " must be a positive whole number"
  end)
end

---Calls `main` with the options, in an offload region on the chosen device.
---@param parser table
---@param main fun(options: table)
function example.run(parser, main)
  local options = parser:parse()
  local ok, message = pcall(perigee.offload, { device = options.device }, function()
    main(options)
  end)
  if not ok then parser:error((tostring(message):gsub("^[^\n]-%.lua:%d+: ", ""))) end
end

return example
