-- Ends the running spec as pending. Only a spec file's own environment has the `pending` that does
-- so; require("busted").pending declares a new spec, and returns.
return function(reason)
  for level = 2, math.huge do
    local caller = assert(debug.getinfo(level, "f"), "no spec is running").func
    for i = 1, debug.getinfo(caller, "u").nups do
      local name, environment = debug.getupvalue(caller, i)
      if name == "_ENV" and environment ~= _G then environment.pending(reason) end
    end
  end
end
