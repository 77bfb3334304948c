-- Compiles an energy written in Lua: translates it, differentiates it, and lowers it to a program
-- that can be written out for a kernel or run on the host.
local Algebra = require "perigee.nbody.formula.algebra"
local core = require "perigee.core"
local derivative = require "perigee.nbody.formula.derivative"
local evaluate = require "perigee.nbody.formula.evaluate"
local lower = require "perigee.nbody.formula.program"
local operations = require "perigee.nbody.formula.operations"
local options = require "perigee.options"
local translate = require "perigee.nbody.formula.translate"

---@class perigee.CompiledEnergy: perigee.formula.Program
---@field checks perigee.formula.Check[] those that depend on no variable
---@field values string[] the names of the bodies' values that it reads
local Compiled = {}
Compiled.__index = Compiled

local formula = {}

local BODY_VALUE = "value of the bodies"

---A table for an energy to read numbers from, in which a wrong name is an error.
---@param noun string
---@param names? table<string, any> absent: any name will do
---@return table
local function stand_in(noun, names)
  return setmetatable({}, {
    __index = function(_, name)
      if not names or names[name] then return 0.0 end
      local nearest = options.nearest(name, names)
      local hint = nearest and ('; did you mean "%s"?'):format(nearest) or ""
      error(("there is no such %s%s"):format(noun, hint), 0)
    end,
  })
end

---The index of a name in a list, which gains it if need be.
local function index_in(list, name)
  for k, known in ipairs(list) do
    if known == name then return k end
  end
  list[#list + 1] = name
  return #list
end

---Where a check that depends on a variable fails, the results are NaN.
local function finish(A, results, checks, values)
  local uniform = {}
  for _, check in ipairs(checks) do
    if check.fails.uniform then
      uniform[#uniform + 1] = check
    else
      for k, result in ipairs(results) do
        results[k] = A:select(check.fails, A:constant(0 / 0), result)
      end
    end
  end
  local compiled = lower(A, results) --[[@as perigee.CompiledEnergy]]
  compiled.checks, compiled.values = uniform, values
  return setmetatable(compiled, Compiled)
end

---Compiles energy(r, p, a, b) to the force over r and the energy, as kernels/laws/law.h wants them.
---Its inputs are the units "length", "energy" and "unit NAME" of a body's value, and "p.NAME".
---@param energy function
---@param parameters table<string, perigee.ByType>
---@param value_names? table<string, any> absent: the bodies have every value
---@return perigee.CompiledEnergy
function formula.pair(energy, parameters, value_names)
  local A, values = Algebra.new(), {}
  local p = stand_in("parameter", parameters)
  local a, b = stand_in(BODY_VALUE, value_names), stand_in(BODY_VALUE, value_names)
  local r = A:multiply(A:input "length", A:call("root", A:variable "r2"))
  local result, checks = translate(A, energy, { 0.0, p, a, b }, function(slot)
    local owner, name = slot.parent and slot.parent.value, slot.key
    if not owner then return r end
    if rawequal(owner, p) then
      return A:input("p." .. name, type(parameters[name]) == "number" and parameters[name] or nil)
    elseif rawequal(owner, a) or rawequal(owner, b) then
      local side = owner == a and "mine" or "theirs"
      local variable = ("%s[%d]"):format(side, index_in(values, name) - 1)
      return A:multiply(A:input("unit " .. name), A:variable(variable))
    end
    return nil
  end)
  result = A:divide(result, A:input "energy")
  return finish(A, { A:scale(-2, derivative(A, result, "r2")), result }, checks, values)
end

---Compiles energy(x, y, z, body) to the three components of the force, and the energy.
---@param energy function
---@param value_names table<string, any>
---@return perigee.CompiledEnergy
function formula.field(energy, value_names)
  local A, values = Algebra.new(), {}
  local body, axes = stand_in(BODY_VALUE, value_names), { "at[0]", "at[1]", "at[2]" }
  local result, checks = translate(A, energy, { 0.0, 0.0, 0.0, body }, function(slot)
    if not slot.parent then return A:variable(axes[slot.index]) end
    if not rawequal(slot.parent.value, body) then return nil end
    return A:variable(("mine[%d]"):format(index_in(values, slot.key) - 1))
  end)
  local results = {}
  for k, axis in ipairs(axes) do
    results[k] = A:scale(-1, derivative(A, result, axis))
  end
  results[4] = result
  return finish(A, results, checks, values)
end

---The hoisted parameters. A check that fails raises its error.
---@param inputs table<string, number>
---@return number[]
function Compiled:hoisted(inputs)
  local value_of, numbers = evaluate(inputs), {}
  for _, check in ipairs(self.checks) do
    if value_of(check.fails) ~= 0 then error(check.message, 0) end
  end
  for k, parameter in ipairs(self.parameters) do
    numbers[k] = value_of(parameter)
  end
  return numbers
end

---@param number number
---@return string
local function literal(number)
  if number ~= number then return "NAN" end
  if math.abs(number) == math.huge then return number > 0 and "INFINITY" or "-INFINITY" end
  return ("%q"):format(number)
end

---The body of a kernel's function, in which `p` has the parameters.
---@return string statements
---@return string[] results
---@return boolean by_lane whether it calls the C library
function Compiled:text()
  core.base.permit "compilation"
  local lines, results, by_lane = {}, {}, false
  for k, step in ipairs(self.steps) do
    local operation, operands = operations[step.op], {}
    for j, operand in ipairs(step) do
      operands[j] = "t" .. operand
    end
    local text = operation and operation.text:format(table.unpack(operands))
      or step.op == "literal"
        and ("splat((real)%s)"):format(literal(step.value --[[@as number]]))
      or step.op == "parameter" and ("p[%d]"):format(step.value - 1)
      or step.value
    lines[k] = ("    const realv t%d = %s;\n"):format(k, text)
    by_lane = by_lane or operation and operation.by_lane or false
  end
  for k, result in ipairs(self.results) do
    results[k] = "t" .. result
  end
  return table.concat(lines), results, by_lane
end

---As a kernel has it: rounded to f32, and zero in place of a subnormal number.
---@param number number
---@return number
function formula.narrowed(number)
  return math.abs(number) < 2 ^ -126 and 0.0 or (("f"):unpack(("f"):pack(number)))
end

---Runs the program on the host, and returns its first two results.
---@param parameters number[]
---@param variables table<string, number>
---@param mode "strict"|"f64"|"f32" as Lua would, or as a kernel does in either type
---@return number, number
---@return integer sides a digest of the signs of all that it divides by
function Compiled:run(parameters, variables, mode)
  local t, sides = {}, 0
  for k, step in ipairs(self.steps) do
    local operation, value = operations[step.op], step.value
    if operation then
      local run = mode ~= "strict" and operation.forgiving or operation.run
      value = run(t[step[1]], t[step[2]], t[step[3]], t[step[4]])
      if step.op == "reciprocal" then sides = 3 * sides + (t[step[1]] > 0 and 1 or 2) end
    elseif step.op ~= "literal" then
      value = (step.op == "parameter" and parameters or variables)[value]
    end
    t[k] = mode == "f32" and formula.narrowed(value --[[@as number]]) or value
  end
  return t[self.results[1]], t[self.results[2]], sides
end

return formula
