-- Gathers the functions of several modules into one public table.

---@param public table
---@param prefix string
---@param topics string[]
---@return table
return function(public, prefix, topics)
  for _, topic in ipairs(topics) do
    for name, value in pairs((require(prefix .. topic))) do
      public[name] = value
    end
  end
  return public
end
