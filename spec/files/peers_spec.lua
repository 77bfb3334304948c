-- ASE, NumPy and LAMMPS read what we write, and we read what they write.
local child = require "spec.support.child"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local support = require "spec.files.support"

local function python(folder, source)
  local command = { support.peer("py", "python"), "-c", source }
  return child.output(child.run(command, { folder = folder.path }))
end

describe("another program", function()
  it("NumPy agrees on .npy and CSV", function()
    local folder <close> = files.temporary()
    local array = perigee.random({ 5, 3 }, { seed = 1, distribution = "normal" })
    perigee.save(folder:file "a.npy", array)
    perigee.save(folder:file "a.csv", array, { names = { "x", "y", "z" } })
    python(
      folder,
      [[
import numpy as np
a = np.load("a.npy")
assert a.shape == (5, 3) and (a == np.loadtxt("a.csv", delimiter=",", skiprows=1)).all()
np.save("b.npy", np.asfortranarray(2 * a))
np.savetxt("b.txt", 2 * a)]]
    )
    assert.same((2 * array):totable(), perigee.load(folder:file "b.npy"):totable())
    assert.same((2 * array):totable(), perigee.load(folder:file "b.txt"):totable())
  end)

  it("ASE agrees on every format, and its changes are what we then read", function()
    local folder <close> = files.temporary()
    local mixture = nbody.read(support.sample "mixture.data")
    mixture.box.origin = { 0, 0, 0 }
    for _, name in ipairs { "a.xyz.gz", "a.dump", "a.data" } do
      nbody.write(folder:file(name), mixture)
    end
    perigee.save(folder:file "position.npy", mixture.position)
    perigee.save(folder:file "velocity.npy", mixture.velocity)
    python(
      folder,
      [[
import numpy as np
from ase import io, units
for name, kind in ("a.data", "lammps-data"), ("a.dump", "lammps-dump-text"), ("a.xyz.gz", "extxyz"):
    atoms = io.read(name, format=kind)
    assert atoms.get_chemical_symbols() == ["Ar", "Ar", "Kr"], name
    assert np.allclose(atoms.cell, [ [10, 0, 0], [1, 10, 0], [0, 0, 20] ]) and atoms.pbc.all(), name
    assert np.allclose(atoms.positions, np.load("position.npy")), name
    assert np.allclose(atoms.get_velocities() * 1000 * units.fs, np.load("velocity.npy")), name
atoms.set_velocities(2 * atoms.get_velocities())
io.write("b.xyz", atoms)
io.write("b.data", atoms, format="lammps-data", velocities=True, masses=True)]]
    )
    for _, name in ipairs { "b.xyz", "b.data" } do
      local read = nbody.read(folder:file(name))
      assert.close(mixture.position, read.position, 1e-8)
      assert.close(2 * mixture.velocity, read.velocity, 1e-6)
      assert.same({ "Ar", "Kr" }, read.species)
    end
  end)

  it("LAMMPS agrees on data files and dumps", function()
    local folder <close> = files.temporary()
    local mixture = nbody.read(support.sample "mixture.data")
    nbody.write(folder:file "a.data", mixture)
    mixture.velocity = 2 * mixture.velocity
    nbody.write(folder:file "a.dump", mixture, { wrap = true })
    local script = [[
units metal
atom_style full
read_data a.data
write_data b.data
read_dump a.dump 40 x y z ix iy iz vx vy vz
write_dump all custom b.dump id type xs ys zs ix iy iz vx vy vz modify format float %.17g
]]
    local alone = { OMPI_MCA_btl = "self", OMPI_MCA_pml = "ob1", OMPI_MCA_plm = "isolated" }
    child.output(
      child.run(
        { support.peer("lmp", "lmp") },
        { folder = folder.path, input = script, env = alone }
      )
    )
    local data, dump = nbody.read(folder:file "b.data"), nbody.read(folder:file "b.dump")
    for _, read in ipairs { data, dump } do
      assert.close(mixture.position, read.position, 1e-14)
      assert.same({ { 4, 17, 30 }, { 1, 1, 2 } }, { read.id:totable(), read.type:totable() })
    end
    assert.same(mixture.velocity:totable(), dump.velocity:totable())
    assert.same(mixture.velocity:totable(), (2 * data.velocity):totable())
    assert.same(
      { mixture.mass:totable(), { 0.25, 0.25, -0.5 } },
      { data.mass:totable(), data.values.charge:totable() }
    )
  end)
end)
