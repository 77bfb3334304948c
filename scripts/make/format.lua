-- lua5.4 scripts/make/format.lua check|write FILE...
-- Formats Lua files with StyLua. conda-forge builds it for Lua 5.1 alone, so it is shown the newer
-- operators as older ones before a doubled #, attributes as part of a name, and jumps as calls.
local OPERATORS =
  { ["//"] = "/", ["<<"] = "*", [">>"] = "%", ["&"] = "+", ["|"] = "-", ["~"] = ".." }
local ORIGINALS = {}
for new, old in pairs(OPERATORS) do
  ORIGINALS[old] = new
end

---@param text string
---@return string
local function disguised(text)
  text = text:gsub("%f[%w]goto (%l+)", "goto__%1()"):gsub("::(%l+)::", "label__%1()")
  text = text:gsub(" <(c[lo][on]s[et])>", "__%1_"):gsub("([ (])~%f[%w(]", "%1-#" .. "#")
  return (
    text:gsub("%f[%S]([/<>&|~]+) %f[%S]", function(operator)
      return OPERATORS[operator] and OPERATORS[operator] .. " #" .. "#"
    end)
  )
end

---@param text string
---@return string
local function revealed(text)
  text = text:gsub("%f[%S]([/*%%+.-]+) #[#]", function(operator)
    return ORIGINALS[operator] and ORIGINALS[operator] .. " "
  end)
  text = text:gsub("goto__(%l+)%(%)", "goto %1"):gsub("label__(%l+)%(%)", "::%1::")
  return (text:gsub("%-#[#]", "~"):gsub("__(c[lo][on]s[et])_", " <%1>"))
end

---@param path string
---@return string
local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

---@param path string
---@param text string
local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

local clean, copy = true, os.tmpname()
for i = 2, #arg do
  local path, text = arg[i], read(arg[i])
  write(copy, disguised(text))
  local parsed = revealed(read(copy)) == text
    and os.execute("stylua --config-path .stylua.toml " .. copy)
  local formatted = revealed(read(copy))
  if not parsed or (formatted ~= text and arg[1] == "check") then
    print(path .. (parsed and ": not formatted; run `make format`" or ": StyLua cannot read it"))
    clean = false
  elseif formatted ~= text then
    write(path, formatted)
  end
end
os.remove(copy)
os.exit(clean)
