-- Kernels written by hand. The user's text gets an entry that finds each view in its buffer.
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"

---A size, a list of up to three, or a function of the call's arguments that gives either.
---@alias perigee.NativeSize integer|integer[]|fun(...): integer|integer[]

---@class perigee.NativeOptions
---@field name string the function that each text defines
---@field args string[]
---@field c? string called once; it may take the number of items as a last int64_t, and use OpenMP
---@field opencl? string
---@field global_size? perigee.NativeSize by default the number of elements in the first array
---@field local_size? perigee.NativeSize by default the driver chooses

---A hand-written kernel. Call it with the arguments that `args` lists, except local memory.
---@class perigee.Native
---@field private settings perigee.NativeOptions
---@field private program? userdata
---@field private device? perigee.Device
---@overload fun(...: number|perigee.Array)
local Native = { __name = "perigee.native" }
Native.__index = Native
core.task.spawnable[Native] = true

local MOST_PARAMETERS, MOST_LENGTH_DIGITS = 32, 6
local TYPES = {
  c = { u8 = "uint8_t", i32 = "int32_t", i64 = "int64_t", f32 = "float", f64 = "double" },
  opencl = { u8 = "uchar", i32 = "int", i64 = "long", f32 = "float", f64 = "double" },
}
local ARRAY_KINDS = { ["in"] = true, out = true, inout = true }

local SIZES = options.rule("a whole number or a list of one to three", function(value)
  local sizes = type(value) == "table" and value or { value }
  for _, size in ipairs(sizes) do
    if not options.count.accepts(size) then return false end
  end
  return #sizes >= 1 and #sizes <= 3
end)
local SIZE_OPTION = options.rule(SIZES.expected .. ", or a function that gives one", function(value)
  return type(value) == "function" or SIZES.accepts(value)
end)

local RULES = {
  name = options.required(options.rule("the name of a C function", function(value)
    return type(value) == "string" and value:match "^[A-Za-z_][A-Za-z0-9_]*$"
  end)),
  args = options.required(options.table),
  c = options.string,
  opencl = options.string,
  global_size = SIZE_OPTION,
  local_size = SIZE_OPTION,
}

local function parse_parameter(settings, k)
  local text = settings.args[k]
  local words = tostring(text):gsub("%s+", " "):gsub(" ?([][]) ?", "%1"):match "^ ?(.-) ?$"
  if TYPES.c[words] then return { kind = "scalar", dtype = words } end
  local kind, dtype, length = words:match "^(%a+) (%w+)%[(%d*)%]$"
  local is_local = kind == "local" and #length <= MOST_LENGTH_DIGITS
  if not (TYPES.c[dtype] and (is_local or ARRAY_KINDS[kind] and length == "")) then
    fail(
      'perigee.native: args[%d] must be like "f32", "in f32[]", "out f32[]", "inout f32[]",'
        .. ' "local f32[]" or "local f32[256]", not %s',
      k,
      options.describe(text)
    )
  end
  if kind == "local" and length == "" and not settings.local_size then
    fail("perigee.native: args[%d] needs a length, or the option local_size", k)
  end
  return { kind = kind, dtype = dtype, length = tonumber(length) }
end

local function opencl_text(settings, parameters)
  local declared, passed = {}, {}
  for k, parameter in ipairs(parameters) do
    local type, is_array = TYPES.opencl[parameter.dtype], ARRAY_KINDS[parameter.kind]
    declared[k] = is_array and ("__global %s *p%d, long offset%d"):format(type, k, k)
      or (parameter.kind == "local" and "__local %s *p%d" or "%s p%d"):format(type, k)
    passed[k] = (is_array and "(__global void *)(p%d + offset%d)" or "p%d"):format(k, k)
  end
  return ("%s\n__kernel void pg_native(%s) { %s(%s); }\n"):format(
    settings.opencl,
    table.concat(declared, ", "),
    settings.name,
    table.concat(passed, ", ")
  )
end

local C_TEXT = [[
#include <math.h>
#include <stdint.h>
#include "dialect/entry.h"
#ifdef WITH_openmp
#include <omp.h>
#endif
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wint-conversion"
#line 1 "%s"
%s
__attribute__((visibility("default")))
void pg_entry_pg_native(const pg_argument *pg_arguments, size_t pg_group, size_t pg_groups) {
    const int64_t *pg_sizes = pg_arguments[%d].pointer;
#ifdef WITH_openmp
    int pg_threads = omp_get_max_threads();
    omp_set_num_threads((int)pg_sizes[1]);
#endif
    %s(%s);
#ifdef WITH_openmp
    omp_set_num_threads(pg_threads);
#endif
}
]]

local function c_parameter_count(settings)
  local code = settings.c:gsub("/%*.-%*/", ""):gsub("//[^\n]*", "")
  local list = code:match("%f[%w_]" .. settings.name .. "%s*(%b())%s*{")
  if not list then fail("perigee.native: the c version defines no function %s", settings.name) end
  local is_empty = list:match "^%(%s*%)$" or list:match "^%(%s*void%s*%)$"
  return is_empty and 0 or select(2, list:gsub(",", "")) + 1
end

local function c_text(settings, parameters)
  local passed, position = {}, 0
  for _, parameter in ipairs(parameters) do
    local address = ("(%s *)pg_arguments[%d].pointer"):format(TYPES.c[parameter.dtype], position)
    position = position + 1
    if ARRAY_KINDS[parameter.kind] then
      passed[#passed + 1] = ("%s + *(int64_t *)pg_arguments[%d].pointer"):format(address, position)
      position = position + 1
    elseif parameter.kind == "scalar" then
      passed[#passed + 1] = "*" .. address
    end
  end
  if c_parameter_count(settings) > #passed then passed[#passed + 1] = "pg_sizes[0]" end
  return C_TEXT:format(
    settings.name,
    settings.c,
    position,
    settings.name,
    table.concat(passed, ", ")
  )
end

local function sizes_for(settings, option, ...)
  local sizes = settings[option]
  if type(sizes) == "function" then
    sizes = options.value(settings.name, option, sizes(...), options.required(SIZES))
  end
  return type(sizes) == "number" and { sizes } or sizes
end

local function new(settings, program, device)
  local native = { settings = settings, program = program, device = device }
  return setmetatable(native, Native --[[@as table]])
end

---@private
function Native:__call(...)
  local settings = self.settings
  local global = sizes_for(settings, "global_size", ...)
  local group = sizes_for(settings, "local_size", ...)
  core.native.launch(self.program, self.device, global, group, ...)
end

---The same kernel, bound to one device.
---@param device string|perigee.Device
---@return perigee.Native
function Native:on(device)
  return new(self.settings, self.program, core.device.find(device))
end

---Queues a call as a task.
---@param ... number|perigee.Array
---@return perigee.Future
function Native:spawn(...)
  return core.task.spawn(self, ...)
end

---Lets go of the kernel. Tasks that are queued still run.
function Native:close()
  self.program = nil
end

Native.__close = Native.close

---@private
function Native:__tostring()
  return ("native kernel %s(%s)"):format(self.settings.name, table.concat(self.settings.args, ", "))
end

---@param given perigee.NativeOptions
---@return perigee.Native
return function(given)
  core.base.permit "compilation"
  local settings, parameters = options.check("perigee.native", given, RULES), {}
  if not (settings.c or settings.opencl) then
    fail "perigee.native needs a c or an opencl version"
  end
  if #settings.args > MOST_PARAMETERS then
    fail("perigee.native: args may have at most %d entries", MOST_PARAMETERS)
  end
  for k = 1, #settings.args do
    parameters[k] = parse_parameter(settings, k)
  end
  local program = core.native.new(
    settings.name,
    settings.c and c_text(settings, parameters),
    settings.opencl and opencl_text(settings, parameters),
    parameters,
    settings.c and settings.c:find "%f[%w]omp[%s_.]" ~= nil
  )
  return new(settings, program)
end
