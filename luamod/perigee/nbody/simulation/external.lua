-- An external field, as the engine takes it.
local body_values = require "perigee.nbody.body_values"
local fail = require("perigee.errors").fail
local formula = require "perigee.nbody.formula"

---@class perigee.BoundField
---@field text string as kernels/control/field.h wants it
---@field parameters number[]
---@field values? perigee.Array
---@field value_count integer

local TEXT = [[
#include "laws/functions.h"

#define FIELD_PARAMETERS %d
#define FIELD_VALUES %d

INLINE influence field(const realv *at, const realv *p, const realv *mine) {
%s    return (influence){{%s, %s, %s}, %s};
}

#include "control/field.h"
]]

---@param what string
---@param energy function
---@param bodies perigee.Bodies
---@return perigee.BoundField
return function(what, energy, bodies)
  if debug.getinfo(energy, "S").what == "C" then
    fail("%s: external must be a function that is written in Lua", what)
  end
  local compiled, columns = formula.field(energy, body_values.names(bodies)), {}
  for k, name in ipairs(compiled.values) do
    columns[k] = body_values.column(what, bodies, name)
  end
  local statements, results = compiled:text()
  return {
    text = TEXT:format(#compiled.parameters, #columns, statements, table.unpack(results)),
    parameters = compiled:hoisted {},
    values = body_values.side_by_side(columns),
    value_count = #columns,
  }
end
