-- Formulas in a normal form that simplifies as it is built: a sum of terms, each a number times
-- whole powers of atoms. Equal formulas are one object.
--
-- A product of two sums is never multiplied out, since its terms might then cancel and lose digits.
-- Each sum becomes an atom, a "group".
local functions = require "perigee.nbody.formula.functions"

---A "variable", an "input" that is the same for all bodies, or a function of functions.lua.
---@class perigee.formula.Atom
---@field id integer
---@field op string
---@field uniform boolean it depends on no variable
---@field name? string of a variable or an input
---@field value? number of an input that is known already
---@field [integer] perigee.Formula its operands

---Its factors are in the order of their atoms' ids.
---@class perigee.formula.Monomial
---@field id integer
---@field uniform boolean
---@field [integer] {atom: perigee.formula.Atom, power: integer}

---@alias perigee.formula.Term {number: number, monomial: perigee.formula.Monomial}

---@class perigee.Formula
---@field id integer
---@field uniform boolean
---@field number? number of a constant
---@field [integer] perigee.formula.Term

---@class perigee.formula.Algebra
---@field zero perigee.Formula
---@field one perigee.Formula
---@field private known table<string, table>
---@field private size integer
local Algebra = {}
Algebra.__index = Algebra

-- A varying factor is not multiplied into a longer sum.
local MOST_SPREAD = 8
-- Higher whole powers go through logarithms.
local MOST_POWER = 64

---@return perigee.formula.Algebra
function Algebra.new()
  local self = setmetatable({ known = {}, size = 0 }, Algebra)
  self.zero, self.one = self:constant(0), self:constant(1)
  return self
end

---@private
function Algebra:intern(key, object)
  if not self.known[key] then
    self.size = self.size + 1
    object.id, self.known[key] = self.size, object
  end
  return self.known[key]
end

---@param powers table<perigee.formula.Atom, integer>
---@return perigee.formula.Monomial
function Algebra:monomial(powers)
  local monomial, key = {}, { "*" }
  for atom, power in pairs(powers) do
    if power ~= 0 then monomial[#monomial + 1] = { atom = atom, power = power } end
  end
  table.sort(monomial, function(a, b)
    return a.atom.id < b.atom.id
  end)
  local uniform = true
  for k, factor in ipairs(monomial) do
    key[k + 1] = factor.atom.id .. "^" .. factor.power
    uniform = uniform and factor.atom.uniform
  end
  monomial.uniform = uniform
  return self:intern(table.concat(key, " "), monomial)
end

---@param monomial perigee.formula.Monomial
---@param times? integer an exponent for the whole of it
---@param powers? table<perigee.formula.Atom, integer> to add to
---@return table<perigee.formula.Atom, integer>
function Algebra.powers(monomial, times, powers)
  powers = powers or {}
  for _, factor in ipairs(monomial) do
    powers[factor.atom] = (powers[factor.atom] or 0) + factor.power * (times or 1)
  end
  return powers
end

---@param terms perigee.formula.Term[]
---@return perigee.Formula
function Algebra:sum(terms)
  local numbers, sum, key, uniform = {}, {}, { "+" }, true
  for _, term in ipairs(terms) do
    numbers[term.monomial] = (numbers[term.monomial] or 0.0) + term.number
  end
  for monomial, number in pairs(numbers) do
    if number ~= 0 then sum[#sum + 1] = { number = number, monomial = monomial } end
  end
  table.sort(sum, function(a, b)
    return a.monomial.id < b.monomial.id
  end)
  for k, term in ipairs(sum) do
    key[k + 1] = ("dj"):pack(term.number, term.monomial.id)
    uniform = uniform and term.monomial.uniform
  end
  sum.uniform = uniform
  sum.number = #sum == 0 and 0.0 or #sum == 1 and #sum[1].monomial == 0 and sum[1].number or nil
  return self:intern(table.concat(key), sum)
end

---@param number number
---@param powers table<perigee.formula.Atom, integer>
---@return perigee.Formula
function Algebra:term(number, powers)
  return self:sum { { number = number, monomial = self:monomial(powers) } }
end

---@param number number
---@return perigee.Formula
function Algebra:constant(number)
  return self:term(number, {})
end

---@param name string as the kernel spells it
---@return perigee.Formula
function Algebra:variable(name)
  local atom = self:intern("variable " .. name, { op = "variable", name = name, uniform = false })
  return self:term(1, { [atom] = 1 })
end

---@param name string
---@param value? number absent, if it comes only when the formula is evaluated
---@return perigee.Formula
function Algebra:input(name, value)
  local atom = { op = "input", name = name, value = value, uniform = true }
  return self:term(1, { [self:intern("input " .. name, atom)] = 1 })
end

---@private
function Algebra:atom(op, ...)
  local atom, key = { op = op, uniform = true, ... }, op
  for _, operand in ipairs(atom) do
    key, atom.uniform = key .. " " .. operand.id, atom.uniform and operand.uniform
  end
  return self:intern(key, atom)
end

---The atom that a formula is, if it is just one.
---@param formula perigee.Formula
---@return perigee.formula.Atom?
function Algebra.as_atom(formula)
  local monomial = #formula == 1 and formula[1].number == 1 and formula[1].monomial
  return monomial and #monomial == 1 and monomial[1].power == 1 and monomial[1].atom or nil
end

---@param op string a key of functions.lua
---@param ... perigee.Formula
---@return perigee.Formula
function Algebra:call(op, ...)
  local numbers = {}
  for k, operand in ipairs { ... } do
    if not operand.number then return self:term(1, { [self:atom(op, ...)] = 1 }) end
    numbers[k] = operand.number
  end
  return self:constant(functions[op](table.unpack(numbers)))
end

---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:add(a, b)
  return self:sum(table.move(b, 1, #b, #a + 1, table.move(a, 1, #a, 1, {})))
end

---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:subtract(a, b)
  return self:add(a, self:scale(-1, b))
end

---@private
function Algebra:spread(number, monomial, times, formula)
  local terms = {}
  for k, term in ipairs(formula) do
    local powers = Algebra.powers(monomial, times, Algebra.powers(term.monomial))
    terms[k] = { number = number * term.number, monomial = self:monomial(powers) }
  end
  return self:sum(terms)
end

---@param number number
---@param formula perigee.Formula
---@return perigee.Formula
function Algebra:scale(number, formula)
  return self:spread(number, {}, 1, formula)
end

---A formula that is not zero, as one term. What all its terms share stays outside the group, so
---that multiples of a sum have the same one.
---@param formula perigee.Formula
---@return perigee.formula.Term
function Algebra:as_term(formula)
  if #formula == 1 then return formula[1] end
  local shared = Algebra.powers(formula[1].monomial)
  for _, term in ipairs(formula) do
    local own = Algebra.powers(term.monomial)
    for atom, power in pairs(shared) do
      local other = own[atom] or 0
      shared[atom] = power * other > 0 and (power > 0 and math.min or math.max)(power, other) or 0
    end
  end
  local rest = self:spread(1, self:monomial(shared), -1, formula)
  -- Only a power of two divides exactly.
  local leading = rest[1].number
  local unit = functions.power_of_two(leading) * (leading < 0 and -1 or 1)
  shared[self:atom("group", self:scale(1 / unit, rest))] = 1
  return { number = unit, monomial = self:monomial(shared) }
end

---Whether a term is better multiplied into a sum than beside it.
local function spreads(term, sum)
  if term.monomial.uniform then return true end
  for _, factor in ipairs(term.monomial) do
    if factor.atom.op == "group" and not factor.atom.uniform then return false end
  end
  return #sum <= MOST_SPREAD and not sum.uniform
end

---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:multiply(a, b)
  if #a == 0 or #b == 0 then return self.zero end
  if #a > 1 and not a.uniform and (#b == 1 or b.uniform) then
    a, b = b, a
  end
  local term = self:as_term(a)
  local may_spread = (#a == 1 or a.uniform) and spreads(term, b)
  return self:spread(term.number, term.monomial, 1, may_spread and b or { self:as_term(b) })
end

---@private
function Algebra:whole_power(base, power)
  if power == 1 then return base end
  local term = self:as_term(base)
  local number, powers = term.number ^ power, Algebra.powers(term.monomial, power)
  -- A length in metres to a high power would vanish before it met the unit of length.
  if math.abs(math.log(math.abs(number))) > 200 then
    number, powers[self:atom("group", self:constant(term.number))] = 1, power
  end
  return self:term(number, powers)
end

---A power of the distance needs no root and no care for signs, and has a cheap derivative.
---@private
function Algebra:real_power(base, exponent)
  local powers = #base == 1 and exponent.uniform and Algebra.powers(base[1].monomial) or {}
  for atom, power in pairs(powers) do
    local square = atom.op == "root" and Algebra.as_atom(atom[1])
    if square and square.name == "r2" then
      local rest =
        self:term(base[1].number, Algebra.powers(base[1].monomial, 1, { [atom] = -power }))
      local logarithm = self:multiply(self:scale(power / 2, exponent), self:call("log", atom[1]))
      return self:multiply(self:call("pow", rest, exponent), self:call("exp", logarithm))
    end
  end
  return self:call("pow", base, exponent)
end

---@param base perigee.Formula
---@param exponent perigee.Formula
---@return perigee.Formula
function Algebra:power(base, exponent)
  local halves = exponent.number and math.tointeger(2 * exponent.number)
  if base.number or not halves or math.abs(halves) > 2 * MOST_POWER then
    return self:real_power(base, exponent)
  end
  if halves % 2 == 0 then return self:whole_power(base, halves // 2) end
  return self:whole_power(self:call("root", base), halves)
end

---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:divide(a, b)
  if a.number and b.number then return self:constant(a.number / b.number) end
  return self:multiply(a, self:power(b, self:constant(-1)))
end

---`a` where x < y, and else `b`.
---@param x perigee.Formula
---@param y perigee.Formula
---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:choose(x, y, a, b)
  if a == b or x == y then return b end
  if x.number and y.number then return x.number < y.number and a or b end
  return self:call("choose", x, y, a, b)
end

---`a` where a condition holds, and else `b`. A condition is one, zero, or a choice of conditions.
---@param condition perigee.Formula
---@param a perigee.Formula
---@param b perigee.Formula
---@return perigee.Formula
function Algebra:select(condition, a, b)
  if condition.number then return condition == self.zero and b or a end
  local key = ("? %d %d %d"):format(condition.id, a.id, b.id)
  if not self.known[key] then
    local x, y, yes, no = table.unpack(assert(Algebra.as_atom(condition)))
    self.known[key] = self:choose(x, y, self:select(yes, a, b), self:select(no, a, b))
  end
  return self.known[key]
end

return Algebra
