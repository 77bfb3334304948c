-- The formats of files of bodies, and how a file's name tells one.
local options = require "perigee.options"

local formats = {}

formats.rule = options.one_of("extxyz", "xyz", "lammps-dump", "lammps-data")
formats.style_rule = options.one_of("atomic", "charge", "molecular", "full")

local BY_ENDING = {
  xyz = "extxyz",
  extxyz = "extxyz",
  dump = "lammps-dump",
  lammpstrj = "lammps-dump",
  lammpsdump = "lammps-dump",
  data = "lammps-data",
  lmp = "lammps-data",
}

---LAMMPS's users also put the kind first, as in dump.melt and data.argon.
---@param path string
---@return string?
function formats.of_name(path)
  local name = path:match("[^/]*$"):lower():gsub("%.gz$", "")
  local start = name:match "^(dump)%." or name:match "^(data)%."
  return BY_ENDING[name:match "%.([^.]*)$"] or BY_ENDING[start]
end

---One parser reads both kinds of XYZ.
---@param format string
---@return string
function formats.parser(format)
  return format == "extxyz" and "xyz" or format
end

return formats
