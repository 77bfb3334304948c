-- Damaged files give a result or an error that names them. scripts/fuzz does this at length.
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local support = require "spec.files.support"

local PIECES =
  { "\n", " ", "-", "0", "99999999999", "1e999", '"', "#", ":", ",", ";", "\0", "\xff", "nan" }

local function damaged(text)
  for _ = 1, math.random(3) do
    local at, from = math.random(#text), math.random(#text)
    local inserted = math.random(3) == 1 and text:sub(from, from + math.random(40))
      or PIECES[math.random(#PIECES)]
    text = text:sub(1, at - 1) .. inserted .. text:sub(at + math.random(0, 4))
  end
  return math.random(8) == 1 and text:sub(1, math.random(#text)) or text
end

local function read_all(path)
  for frame in nbody.frames(path) do
    assert(#frame.position == frame.n and #frame.type == frame.n)
  end
end

describe("a damaged", function()
  for name, read in pairs {
    ["slab.xyz"] = read_all,
    ["tilted.dump"] = read_all,
    ["mixture.data"] = read_all,
    ["table.csv"] = perigee.load,
    ["table.npy"] = perigee.load,
  } do
    it(name .. " is read or refused by name", function()
      math.randomseed(9)
      local folder <close> = files.temporary()
      local text, refused = support.text_of(name), 0
      for _ = 1, 1000 do
        local ok, message = pcall(read, folder:write(name, damaged(text)))
        if not ok then
          refused = refused + 1
          if not tostring(message):find(name, 1, true) then error(message) end
        end
      end
      assert.is_true(refused > 300)
    end)
  end
end)
