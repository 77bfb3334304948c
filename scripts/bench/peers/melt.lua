-- The Lennard-Jones melt in LAMMPS and in GROMACS: an fcc lattice at density 0.8442 and temperature
-- 1.44, cutoff 2.5, dt 0.005. Each gives its seconds a step, after 200 steps.
local tools = require "bench.tools"

local melt = { density = 0.8442, temperature = 1.44, cutoff = 2.5, dt = 0.005, warm_up = 200 }

---With the OPENMP package, and a list that is rebuilt every 20 steps without checking.
---@param cells integer
---@param changes? table<string, string> commands instead of the melt's, by the names below
---@param ranks? integer of one thread each, instead of one process
---@return number seconds
---@return string version
function melt.lammps(cells, changes, ranks)
  local lmp = tools.program("lmp", "lmp")
  local steps, given = 300, changes or {}
  tools.write("melt.lammps", table.concat({
    "units lj",
    given.lattice or ("lattice fcc %g"):format(melt.density),
    ("region all block 0 %d 0 %d 0 %d"):format(cells, cells, cells),
    given.bodies or "create_box 1 all\ncreate_atoms 1 box",
    "mass * 1",
    given.velocity or ("velocity all create %g 1"):format(melt.temperature),
    given.pair or ("pair_style lj/cut %g\npair_coeff * * 1 1"):format(melt.cutoff),
    given.list or "neighbor 0.3 bin\nneigh_modify every 20 delay 0 check no",
    "timestep " .. melt.dt,
    "fix move all nve",
    "run " .. melt.warm_up,
    "run " .. steps,
  }, "\n") .. "\n")
  local threads = ranks and 1 or tools.threads
  local command = { lmp, "-sf", "omp", "-pk", "omp", threads, "-in", "melt.lammps", "-log", "none" }
  local log = ranks and tools.run_ranks(ranks, command) or tools.run(command)
  assert(log:find(("with %d MPI tasks"):format(ranks or 1), 1, true), log)
  return log:match ".*Loop time of (%S+)" / steps, log:match "LAMMPS %b()"
end

-- GROMACS has no reduced units. With epsilon 1 kJ/mol and mass 1 u, sigma in nm is also the unit
-- of time in ps.
local SIGMA, BOLTZMANN = 0.34, 0.0083144626

---@param cells integer
---@return string
local function gromacs_lattice(cells)
  local spacing = SIGMA * (4 / melt.density) ^ (1 / 3)
  local basis = { { 0, 0, 0 }, { 0, 0.5, 0.5 }, { 0.5, 0, 0.5 }, { 0.5, 0.5, 0 } }
  local count = 4 * cells * cells * cells
  local lines = { "fcc", tostring(count) }
  for body = 0, count - 1 do
    local cell, offset, id = body // 4, basis[body % 4 + 1], (body + 1) % 100000
    lines[#lines + 1] = ("%5dLJ      LJ%5d%8.3f%8.3f%8.3f"):format(
      id,
      id,
      spacing * (cell % cells + offset[1]),
      spacing * (cell // cells % cells + offset[2]),
      spacing * (cell // cells // cells + offset[3])
    )
  end
  lines[#lines + 1] = (" " .. cells * spacing):rep(3)
  return table.concat(lines, "\n") .. "\n"
end

---In mixed precision, with whichever of two list lifetimes is faster.
---@param cells integer
---@return number seconds
---@return string version
function melt.gromacs(cells)
  local gmx = tools.program("gmx", "gmx")
  local steps = 1000
  tools.write("conf.gro", gromacs_lattice(cells))
  tools.write(
    "topol.top",
    table.concat({
      "[ defaults ]\n1 2",
      ("[ atomtypes ]\nLJ 1 0 A %g 1"):format(SIGMA),
      "[ moleculetype ]\nLJ 1\n[ atoms ]\n1 LJ 1 LJ LJ 1",
      ("[ system ]\nmelt\n[ molecules ]\nLJ %d\n"):format(4 * cells * cells * cells),
    }, "\n")
  )
  tools.write("grompp.mdp", table.concat({
    "dt = " .. melt.dt * SIGMA,
    "nsteps = " .. melt.warm_up + steps,
    "rvdw = " .. melt.cutoff * SIGMA,
    "rcoulomb = " .. melt.cutoff * SIGMA,
    "nstlist = 20",
    "nstcalcenergy = 1000",
    "comm-mode = none",
    "gen-vel = yes",
    "gen-seed = 1",
    "gen-temp = " .. melt.temperature / BOLTZMANN,
  }, "\n") .. "\n")
  tools.run { gmx, "-nobackup", "grompp", "-maxwarn", "5" }
  local best, version = math.huge, nil
  for _, lifetime in ipairs { 20, 40 } do
    local log = tools.run {
      gmx,
      "-nobackup",
      "mdrun",
      "-ntmpi",
      1,
      "-ntomp",
      tools.threads,
      "-noconfout",
      "-nstlist",
      lifetime,
      "-resetstep",
      melt.warm_up,
    }
    best = math.min(best, log:match "Time:%s+%S+%s+(%S+)" / steps)
    version = log:match "gmx mdrun, (%d[%d.]*)"
  end
  return best, "GROMACS " .. version
end

return melt
