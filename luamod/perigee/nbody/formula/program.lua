-- Lowers formulas to straight-line code. What depends on no variable is hoisted out as parameters,
-- sums are nested by Horner's rule, and nothing is computed twice.
local Algebra = require "perigee.nbody.formula.algebra"

---A "literal" (`value`), a "parameter" (`value` is its index), a "variable" (`value` is its name),
---or an operation of kernels/laws/functions.h on earlier steps.
---@alias perigee.formula.Step {op: string, value?: number|string, [integer]: integer}

---@class perigee.formula.Program
---@field steps perigee.formula.Step[]
---@field parameters perigee.Formula[]
---@field results integer[]

---@class perigee.formula.Lowering: perigee.formula.Program
---@field algebra perigee.formula.Algebra
---@field known table<any, integer>
---@field uses table<table, {odd: boolean?, inverse: boolean?}> by atom
---@field exponentials perigee.formula.Atom[]
local Lowering = {}
Lowering.__index = Lowering

---Notes which powers each varying atom is raised to.
---@param formula perigee.Formula
function Lowering:survey(formula)
  for _, term in ipairs(formula) do
    for _, factor in ipairs(term.monomial) do
      local atom = factor.atom
      if not self.uses[atom] and not atom.uniform then
        self.uses[atom] = {}
        if atom.op == "exp" then table.insert(self.exponentials, atom) end
        for _, operand in ipairs(atom) do
          self:survey(operand)
        end
      end
      local use = self.uses[atom] or {}
      use.odd, use.inverse = use.odd or factor.power % 2 == 1, use.inverse or factor.power < 0
    end
  end
end

---@param step perigee.formula.Step
---@return integer
function Lowering:add(step)
  local key = ("%s %q %s"):format(step.op, step.value or "", table.concat(step, " "))
  if not self.known[key] then
    self.steps[#self.steps + 1] = step
    self.known[key] = #self.steps
  end
  return self.known[key]
end

---Nil stands for one.
---@param a? integer
---@param b? integer
---@return integer?
function Lowering:product(a, b)
  return a and b and self:add { op = "multiply", math.min(a, b), math.max(a, b) } or a or b
end

---@param step integer
---@param power integer not negative
---@return integer?
function Lowering:raise(step, power)
  if power <= 1 then return power == 1 and step or nil end
  if power % 2 == 1 then return self:product(self:raise(step, power - 1), step) end
  local half = self:raise(step, power // 2)
  return self:product(half, half)
end

---Even powers of a root need no root, and one inverse root serves all the others.
---@param atom perigee.formula.Atom
---@param power integer
---@return integer?
function Lowering:root_power(atom, power)
  local square, use = self:formula(atom[1]), self.uses[atom]
  if use.odd and #atom[1] > 1 then square = self:add { op = "not_negative", square } end
  local inverse = use.odd and use.inverse and self:add { op = "inverse_root", square }
  if power < 0 then
    if inverse then return self:raise(inverse, -power) end
    return self:raise(self:add { op = "reciprocal", square }, -power // 2)
  end
  local root = power % 2 == 1
    and (inverse and self:product(square, inverse) or self:add { op = "square_root", square })
  return self:product(self:raise(square, power // 2), root or nil)
end

---One that is a low power of another, as in Morse's law, comes from that one.
---@param atom perigee.formula.Atom
---@return integer
function Lowering:exponential(atom)
  local A = self.algebra
  for power = 2, 4 do
    for _, other in ipairs(self.exponentials) do
      if other ~= atom and A:scale(power, other[1]) == atom[1] then
        return assert(self:raise(self:exponential(other), power))
      end
    end
  end
  return self:add { op = "two_to_the", self:formula(A:scale(1 / math.log(2), atom[1])) }
end

---@param atom perigee.formula.Atom
---@return integer
function Lowering:atom(atom)
  if atom.op == "variable" then return self:add { op = "variable", value = atom.name } end
  if atom.op == "group" then return self:formula(atom[1]) end
  if atom.op == "exp" then return self:exponential(atom) end
  local step = { op = atom.op }
  for k, operand in ipairs(atom) do
    step[k] = self:formula(operand)
  end
  return self:add(step)
end

---@param atom perigee.formula.Atom
---@param power integer
---@return integer?
function Lowering:power(atom, power)
  if atom.op == "root" then return self:root_power(atom, power) end
  local base = self:atom(atom)
  if power < 0 then base = self:add { op = "reciprocal", base } end
  return self:raise(base, math.abs(power))
end

---@param formula perigee.Formula uniform
---@return integer
function Lowering:hoist(formula)
  if formula.number then return self:add { op = "literal", value = formula.number } end
  if not self.known[formula] then
    table.insert(self.parameters, formula)
    self.known[formula] = self:add { op = "parameter", value = #self.parameters }
  end
  return self.known[formula]
end

---A uniform coefficient with the varying factors that it multiplies.
---@alias perigee.formula.Part {coefficient: perigee.Formula, monomial: perigee.formula.Monomial}

---The highest power of an atom that the most parts have as a factor. There is one if any varies.
---@param parts perigee.formula.Part[]
---@return perigee.formula.Atom? atom
---@return integer power
local function commonest_factor(parts)
  local tallies, best = {}, { count = 0, power = 0 }
  for _, part in ipairs(parts) do
    for _, factor in ipairs(part.monomial) do
      local key = factor.power > 0 and factor.atom.id or -factor.atom.id
      local tally = tallies[key] or { atom = factor.atom, power = factor.power, count = 0 }
      tallies[key], tally.count = tally, tally.count + 1
      if math.abs(factor.power) < math.abs(tally.power) then tally.power = factor.power end
      if tally.count > best.count then best = tally end
    end
  end
  return best.atom, best.power
end

---@param parts perigee.formula.Part[] one or more, with different monomials
---@return integer? step nil for one
function Lowering:nest(parts)
  local A = self.algebra
  local atom, power = commonest_factor(parts)
  if not atom then
    return parts[1].coefficient ~= A.one and self:hoist(parts[1].coefficient) or nil
  end
  local with, without = {}, {}
  for _, part in ipairs(parts) do
    local powers = Algebra.powers(part.monomial)
    if (powers[atom] or 0) * power > 0 then
      powers[atom] = powers[atom] - power
      with[#with + 1] = { coefficient = part.coefficient, monomial = A:monomial(powers) }
    else
      without[#without + 1] = part
    end
  end
  local factor, inner = self:power(atom, power), self:nest(with)
  if #without == 0 then return self:product(factor, inner) end
  local rest = self:nest(without) or self:hoist(A.one)
  return self:add(inner and { op = "fused", factor, inner, rest } or { op = "add", factor, rest })
end

---@param formula perigee.Formula
---@return integer
function Lowering:formula(formula)
  if formula.uniform then return self:hoist(formula) end
  if self.known[formula] then return self.known[formula] end
  local A, parts, by_monomial = self.algebra, {}, {}
  for _, term in ipairs(formula) do
    local uniform, varying = {}, {}
    for _, factor in ipairs(term.monomial) do
      (factor.atom.uniform and uniform or varying)[factor.atom] = factor.power
    end
    local monomial = A:monomial(varying)
    if not by_monomial[monomial] then
      by_monomial[monomial] = { coefficient = A.zero, monomial = monomial }
      parts[#parts + 1] = by_monomial[monomial]
    end
    local part = by_monomial[monomial]
    part.coefficient = A:add(part.coefficient, A:term(term.number, uniform))
  end
  self.known[formula] = self:nest(parts)
  return self.known[formula]
end

---@param A perigee.formula.Algebra
---@param formulas perigee.Formula[]
---@return perigee.formula.Program
return function(A, formulas)
  local self =
    { algebra = A, steps = {}, parameters = {}, known = {}, uses = {}, exponentials = {} }
  setmetatable(self, Lowering)
  local results = {}
  for _, formula in ipairs(formulas) do
    self:survey(formula)
  end
  for k, formula in ipairs(formulas) do
    results[k] = self:formula(formula)
  end
  return { steps = self.steps, parameters = self.parameters, results = results }
end
