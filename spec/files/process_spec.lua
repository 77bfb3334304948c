-- What takes a process of its own to show.
local child = require "spec.support.child"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"

describe("files", function()
  it("are the same in a German locale", function()
    local folder <close> = files.temporary()
    child.output(child.run { "localedef", "-i", "de_DE", "-f", "UTF-8", folder:file "de_DE.UTF-8" })
    local source = [[
      assert(os.setlocale(os.getenv "WANTED"))
      local nbody, perigee = require "perigee.nbody", require "perigee"
      local bodies = nbody.lattice { cells = 2, spacing = 1.5e-13, temperature = 0.5, seed = 1 }
      local sim = nbody.simulation { bodies = bodies, dt = 0.25 }
      sim:record { path = "a.csv", every = 1 }
      sim:run(2)
      perigee.save("b.csv", (perigee.load "a.csv"))
      for _, name in ipairs { "a.xyz", "a.dump", "a.data" } do
        nbody.write(name, sim:bodies())
        nbody.write(name, nbody.read(name))
      end
      perigee.plot({ x = { 0.1, 0.35 }, y = { 1.5e6, 2.5e6 }, label = "a" }, "a.svg")
      for _, name in ipairs { "b.csv", "a.xyz", "a.dump", "a.data", "a.svg" } do
        io.write(io.open(name):read "a")
      end]]
    local function written_in(locale)
      local env = { LOCPATH = folder.path, WANTED = locale }
      return child.output(child.lua(source, { folder = folder.path, env = env }))
    end
    assert.equal(written_in "C", written_in "de_DE.UTF-8")
  end)

  it("can be standard output", function()
    local source = [[
      local perigee = require "perigee"
      for k = 1, 2 do perigee.save("/dev/stdout", perigee.array { k }, { format = "csv" }) end]]
    assert.equal("1\n2\n", child.output(child.lua(source)))
  end)

  it("are read in the memory of a few frames, however many there are", function()
    local folder <close> = files.temporary()
    nbody.write(folder:file "one.dump.gz", nbody.lattice { cells = 30 }, { omit = { "velocity" } })
    folder:write("many.dump.gz", folder:read("one.dump.gz"):rep(100))
    local source = [[
      local system, count = require "spec.support.system", 0
      local before
      for frame in require("perigee.nbody").frames "many.dump.gz" do
        count, before = count + frame.n, before or system.peak_memory()
      end
      print(count, system.peak_memory() - before)]]
    -- AddressSanitizer would hold on to what is freed.
    local env = { ASAN_OPTIONS = "quarantine_size_mb=0" }
    local output = child.output(child.lua(source, { folder = folder.path, env = env }))
    local count, growth = output:match "(%d+)%s+(%d+)"
    assert.equal("2700000", count)
    assert.is_true(tonumber(growth) < 15e6, growth)
  end)
end)
