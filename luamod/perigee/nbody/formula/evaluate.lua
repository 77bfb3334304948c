-- The values of formulas that depend on no variable.
local functions = require "perigee.nbody.formula.functions"

---A function that evaluates uniform formulas for these inputs. It gives nil where one is lacking.
---@param inputs table<string, number>
---@return fun(formula: perigee.Formula): number?
return function(inputs)
  local known = {}
  local evaluate
  local function of_atom(atom)
    if atom.op == "input" then return atom.value or inputs[atom.name] end
    local operands = {}
    for k, operand in ipairs(atom) do
      operands[k] = evaluate(operand)
      if not operands[k] then return nil end
    end
    return functions[atom.op](table.unpack(operands))
  end
  -- Exponents are summed apart, so that a product in range survives factors that are not.
  local function of_term(term)
    local above, below, exponent = term.number, 1.0, 0
    for _, factor in ipairs(term.monomial) do
      local value = known[factor.atom] or of_atom(factor.atom)
      if not value then return nil end
      known[factor.atom] = value
      local unit, own = functions.power_of_two(value)
      local size = (value / unit) ^ math.abs(factor.power)
      exponent = exponent + own * factor.power
      if factor.power > 0 then
        above = above * size
      else
        below = below * size
      end
    end
    return above == 0 and above / below
      or above / below * 2.0 ^ (exponent // 2) * 2.0 ^ (exponent - exponent // 2)
  end
  function evaluate(formula)
    local sum = 0.0
    for _, term in ipairs(formula) do
      local value = of_term(term)
      if not value then return nil end
      sum = sum + value
    end
    return sum
  end

  return evaluate
end
