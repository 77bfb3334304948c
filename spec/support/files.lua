-- Temporary folders, whole files and reference data.
local paths = require "spec.support.paths"
local pending = require "spec.support.pending"

local files = {}

function files.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function files.write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

function files.exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local Folder = {}
Folder.__index = Folder

function Folder:file(name)
  return self.path .. "/" .. name
end

-- Makes the folders on the way, and returns the file's path.
function Folder:write(name, text)
  if name:find "/" then
    assert(os.execute(("mkdir -p '%s'"):format(self:file(name):match ".*/")))
  end
  return files.write(self:file(name), text)
end

function Folder:read(name)
  return files.read(self:file(name))
end

function Folder:close()
  os.execute(("rm -rf '%s'"):format(self.path))
end

Folder.__close = Folder.close

-- local folder <close> = files.temporary()
function files.temporary()
  local made <close> = assert(io.popen "mktemp -d -t perigee.XXXXXX")
  return setmetatable({ path = assert(made:read "l") }, Folder)
end

-- The path of a reference file. Without the data, the calling spec becomes pending.
function files.reference(name)
  if not paths.reference_data then pending "needs the folder that PERIGEE_REFERENCE_DATA names" end
  return paths.reference_data .. "/" .. name
end

return files
