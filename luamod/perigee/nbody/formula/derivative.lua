-- Differentiates formulas.
local Algebra = require "perigee.nbody.formula.algebra"

---The derivative of each function of one operand, which is x; f is the function's value.
---@type table<string, fun(A: perigee.formula.Algebra, x: table, f: table): perigee.Formula>
local SLOPES = {}

function SLOPES.group(A)
  return A.one
end

function SLOPES.floor(A)
  return A.zero
end

function SLOPES.root(A, _, f)
  return A:divide(A:constant(0.5), f)
end

function SLOPES.exp(_, _, f)
  return f
end

function SLOPES.log(A, x)
  return A:divide(A.one, x)
end

function SLOPES.sin(A, x)
  return A:call("cos", x)
end

function SLOPES.cos(A, x)
  return A:scale(-1, A:call("sin", x))
end

function SLOPES.tan(A, _, f)
  return A:add(A.one, A:multiply(f, f))
end

function SLOPES.asin(A, x)
  return A:power(A:subtract(A.one, A:multiply(x, x)), A:constant(-0.5))
end

function SLOPES.acos(A, x, f)
  return A:scale(-1, SLOPES.asin(A, x, f))
end

---@param A perigee.formula.Algebra
---@param atom perigee.formula.Atom
---@param derive fun(formula: perigee.Formula): perigee.Formula
---@return perigee.Formula
local function chain(A, atom, derive)
  local op, x, y, f = atom.op, atom[1], atom[2], A:term(1, { [atom] = 1 })
  if op == "choose" then return A:choose(x, y, derive(atom[3]), derive(atom[4])) end
  if op == "atan2" then
    local turn = A:subtract(A:multiply(y, derive(x)), A:multiply(x, derive(y)))
    return A:divide(turn, A:add(A:multiply(x, x), A:multiply(y, y)))
  end
  if op == "pow" then
    -- Not f y / x, which is NaN where x is zero.
    local by_base = A:multiply(y, A:power(x, A:subtract(y, A.one)))
    local by_exponent = A:multiply(f, A:call("log", x))
    return A:add(A:multiply(by_base, derive(x)), A:multiply(by_exponent, derive(y)))
  end
  return A:multiply(SLOPES[op](A, x, f), derive(x))
end

---@param A perigee.formula.Algebra
---@param formula perigee.Formula
---@param variable string
---@return perigee.Formula
return function(A, formula, variable)
  local known = {}
  local derive
  local function of_atom(atom)
    if atom.uniform then return A.zero end
    if atom.op == "variable" then return atom.name == variable and A.one or A.zero end
    known[atom] = known[atom] or chain(A, atom, derive)
    return known[atom]
  end
  function derive(sum)
    local terms = {}
    for _, term in ipairs(sum) do
      for _, factor in ipairs(term.monomial) do
        local others = Algebra.powers(term.monomial, 1, { [factor.atom] = -1 })
        local part = A:multiply(A:term(term.number * factor.power, others), of_atom(factor.atom))
        table.move(part, 1, #part, #terms + 1, terms)
      end
    end
    return A:sum(terms)
  end

  return derive(formula)
end
