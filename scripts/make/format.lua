-- lua-language-server scripts/make/format.lua check|write FILE...
-- Formats Lua files by .editorconfig, with the formatter that is built into the language server.
local formatter = require "code_format"

local CREATED = 1
assert(formatter.update_config(CREATED, "file:///project", ".editorconfig"))

local clean = true
for i = 2, #arg do
  local path = arg[i]
  local source <close> = assert(io.open(path))
  local text = source:read "a"
  local parsed, formatted = formatter.format("file:///project/" .. path, text, {})
  if not parsed or (formatted ~= text and arg[1] == "check") then
    print(path .. (parsed and ": not formatted; run `make format`" or ": cannot be parsed"))
    clean = false
  elseif formatted ~= text then
    local target <close> = assert(io.open(path, "w"))
    assert(target:write(formatted))
  end
end
os.exit(clean)
