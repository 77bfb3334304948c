-- Lets a script run from any folder with no environment set. Each script starts with
--
--   dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
--
-- Debian's `lua` is 5.1, so this file and those scripts must parse there; they are then run again
-- under lua5.4.

---@param word string
---@return string
local function quoted(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

if _VERSION ~= "Lua 5.4" then
  local words = { "exec lua5.4" }
  for i = 0, #arg do
    words[#words + 1] = quoted(arg[i])
  end
  -- Lua 5.1 gives a wait status; later versions give the exit code third.
  local status, _, code = os.execute(table.concat(words, " "))
  os.exit(code or (status == 0 and 0 or math.max(1, math.floor((tonumber(status) or 0) / 256))))
end

---@param path string
---@return boolean
local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close() == true
end

local scripts = debug.getinfo(1, "S").source:match "^@(.*/)" or "./"
local root = scripts .. "../"
package.path = scripts .. "?.lua;" .. package.path

-- An installed script finds the installed modules; one in a checkout, the checkout's.
if exists(root .. "luamod/perigee/init.lua") then
  local build = os.getenv "PERIGEE_BUILD" or "build"
  if build:sub(1, 1) ~= "/" then build = root .. build end
  if not exists(build .. "/lib/perigee/core.so") then
    io.stderr:write("perigee is not built yet: run `make` in ", root, "\n")
    os.exit(1)
  end
  package.path = root .. "luamod/?.lua;" .. root .. "luamod/?/init.lua;" .. package.path
  package.cpath = build .. "/lib/?.so;" .. package.cpath
end
