-- Kernels: Lua functions that are compiled for a device, and ones written by hand in C or OpenCL C.
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

local kernels = { scratch = require "perigee.scratch" }

core.task.spawnable[core.kernel.metatable] = true

function core.kernel.metatable.load_compiler()
  return require "perigee.compiler"
end

---Makes a kernel of an ordinary Lua function on numbers and arrays. It is compiled when it is first
---called with each set of types, and its loops run in parallel where that changes nothing.
---@param body function
---@return perigee.Kernel
function kernels.kernel(body)
  options.value("perigee.kernel", "its argument", body, options.required(options.callback))
  if debug.getinfo(body, "S").what == "C" then
    fail "perigee.kernel: the function must be written in Lua, not in C"
  end
  return core.kernel.new(body)
end

---Makes a kernel of hand-written C, OpenCL C, or both. Each text defines a function called `name`,
---with the parameters that `args` lists: "f32", "in f32[]", "out f32[]", "inout f32[]", and for
---OpenCL "local f32[]" or "local f32[256]".
---@param settings perigee.NativeOptions
---@return perigee.Native
function kernels.native(settings)
  return require "perigee.native"(settings)
end

return kernels
