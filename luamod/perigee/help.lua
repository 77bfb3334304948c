local perigee = {}

---Prints the documentation of a function, an object, a module, or a name such as "Array:sum". With
---no argument, lists every function.
---@param subject? any
function perigee.help(subject)
  print(require "perigee.manual.pages".about(subject))
end

return perigee
