-- Reading and writing a million bodies: ids, types, positions and velocities in full precision.
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local tools = require "bench.tools"

local ASE_NAMES = { ["lammps-dump"] = "lammps-dump-text" }

---@return perigee.Bodies
local function liquid()
  local bodies = nbody.lattice { cells = 100, density = 0.8442, temperature = 1.44, seed = 1 }
  bodies.position = bodies.position + 0.1 * perigee.random({ bodies.n, 3 }, { seed = 2 })
  return bodies
end

---Calls `action` with the path of a new file of the liquid.
---@param format string
---@param action fun(path: string, bodies: perigee.Bodies): number, string?
local function with_file(format, action)
  local path, bodies = os.tmpname(), liquid()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(path)
      os.remove(path .. ".ase")
    end,
  })
  nbody.write(path, bodies, { format = format })
  return action(path, bodies)
end

---@param name string
---@param job string
---@param format string
---@param ours fun(path: string, bodies: perigee.Bodies)
---@param ... string what ASE is to write
---@return table row
local function row(name, job, format, ours, ...)
  local written = { ... }
  return {
    name = name,
    job = job,
    target = 5,
    peer = function()
      return with_file(format, function(path)
        return tools.python_peer(
          "ase_files.py",
          path,
          ASE_NAMES[format] or format,
          table.unpack(written)
        )
      end)
    end,
    ours = function()
      return with_file(format, function(path, bodies)
        return tools.best(function()
          ours(path, bodies)
        end, 2)
      end)
    end,
  }
end

local rows = {}
for _, format in ipairs { "lammps-dump", "extxyz", "lammps-data" } do
  local short = format:gsub("lammps%-", "")
  table.insert(
    rows,
    row("read-" .. short, "Reading a million bodies of " .. format, format, function(path)
      nbody.read(path, { format = format })
    end)
  )
  -- ASE cannot write a dump. Extended XYZ is its quickest way to write the same columns.
  local ase_format = format == "lammps-dump" and "extxyz" or format
  table.insert(
    rows,
    row("write-" .. short, "Writing a million bodies of " .. format, format, function(path, bodies)
      nbody.write(path, bodies, { format = format })
    end, ase_format)
  )
end
return rows
