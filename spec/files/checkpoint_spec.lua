local child = require "spec.support.child"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local perigee = require "perigee"
local sections = require "perigee.nbody.sections"
local support = require "spec.files.support"

local liquid, state = support.liquid, support.state

describe("a checkpoint", function()
  devices.each(function(device)
    for _, precision in ipairs { "double", "mixed", "single" } do
      it("goes on bit for bit in " .. precision .. ", and saving changes nothing", function()
        local folder <close> = files.temporary()
        for _, open in ipairs { false, true } do
          local whole <close> = liquid { device = device, precision = precision, open = open }
          local saved <close> = liquid { device = device, precision = precision, open = open }
          whole:run(80)
          saved:run(33)
          saved:save(folder:file "a.ckpt")
          local restored <close> = nbody.restore(folder:file "a.ckpt", { device = device })
          saved:run(47)
          restored:run(47)
          assert.same(state(whole), state(saved))
          assert.same(state(whole), state(restored))
        end
      end)
    end

    it("from version 1 still opens, and goes on as it did", function()
      local sim <close> = nbody.restore(support.sample "version1.ckpt", { device = device })
      assert.same({ 32, 20, "double", 0.005 }, { sim.n, sim.step, sim.precision, sim.dt })
      assert.close(-156.621870286803, sim:measure().total, 1e-12)
      sim:run(20)
      assert.close(22.6747414598608, sim:measure().kinetic, 1e-10)
    end)
  end)

  for name, control in pairs {
    ["no thermostat"] = {},
    ["Langevin's thermostat"] = { thermostat = nbody.langevin { temperature = 1, damping = 0.5 } },
    ["Bussi's and a barostat"] = {
      thermostat = nbody.bussi { temperature = 1, damping = 0.5 },
      barostat = nbody.cell_rescale { pressure = 1, damping = 2 },
    },
  } do
    it("goes on bit for bit in another process, with " .. name, function()
      local folder <close> = files.temporary()
      local sim <close> = liquid { device = "cpu" }
      sim:set(control)
      sim:run(100)
      sim:save(folder:file "a.ckpt")
      sim:run(100)
      local source = [[
        local sim = require("perigee.nbody").restore("a.ckpt", { device = "cpu" })
        sim:run(100)
        sim:save "b.ckpt"]]
      child.output(child.lua(source, { folder = folder.path }))
      assert.same(state(sim), state(nbody.restore(folder:file "b.ckpt", { device = "cpu" })))
    end)
  end

  it("needs what was written in Lua again, and then goes on bit for bit", function()
    local folder <close> = files.temporary()
    local function soft(r, p)
      return p.height * math.exp(-2 * r * r)
    end
    local written = {
      pair = nbody.pair { energy = soft, parameters = { height = 20 }, cutoff = 2.5 },
      external = function(x)
        return 0.1 * math.cos(x)
      end,
    }
    local sim <close> = liquid {}
    sim:set(written)
    sim:run(33)
    sim:save(folder:file "a.ckpt")
    sim:run(47)
    for given, missing in pairs { pair = "external", external = "pair" } do
      assert.fails(function()
        nbody.restore(folder:file "a.ckpt", { [given] = written[given] })
      end, "its " .. missing .. " was written in Lua")
    end
    local restored <close> = nbody.restore(folder:file "a.ckpt", written)
    restored:run(47)
    assert.same(state(sim), state(restored))
  end)

  it("diverges with a new seed", function()
    local folder <close> = files.temporary()
    local function bath(seed)
      return { thermostat = nbody.langevin { temperature = 1, damping = 0.5, seed = seed } }
    end
    local sim <close> = liquid {}
    sim:set(bath(1))
    sim:run(10)
    sim:save(folder:file "a.ckpt")
    sim:run(10)
    for seed = 1, 2 do
      local restored <close> = nbody.restore(folder:file "a.ckpt", bath(seed))
      restored:run(10)
      assert.equal(seed == 1, (restored.velocity - sim.velocity):norm() == 0)
    end
  end)

  it("keeps the bodies, the settings and the time", function()
    local folder <close> = files.temporary()
    local mixture =
      nbody.read(support.sample "mixture.data", { frozen = { 0, 1, 0 }, values = { ["a/#%"] = 2 } })
    local pair =
      nbody.lennard_jones { epsilon = { 0.01, 0.02 }, sigma = 3, cutoff = 4, shift = "force" }
    local sim <close> =
      nbody.simulation { bodies = mixture, pair = pair, dt = 1e-3, integrator = "euler" }
    sim:run(3)
    sim:set { dt = 7e-4 }
    sim:run(2)
    sim:save(folder:file "a.ckpt")
    local restored <close> = nbody.restore(folder:file "a.ckpt")
    assert.same(support.plain(sim:bodies()), support.plain(restored:bodies()))
    assert.same(
      { pair.options, "euler", "metal" },
      { restored.pair.options, restored.integrator, restored.units }
    )
    sim:run(4)
    restored:run(4)
    assert.same(state(sim), state(restored))
  end)

  it("takes other settings in place of the saved ones", function()
    local folder <close> = files.temporary()
    local sim <close> = liquid { precision = "double" }
    sim:run(20)
    sim:save(folder:file "a.ckpt")
    local changes = { dt = 0.001, pair = nbody.lennard_jones { cutoff = 3.5 } }
    sim:set(changes)
    sim:run(10)
    for precision, tolerance in pairs { double = 1e-12, single = 1e-4 } do
      local restored <close> = nbody.restore(
        folder:file "a.ckpt",
        { dt = changes.dt, pair = changes.pair, precision = precision }
      )
      restored:run(10)
      assert.equal(sim.time, restored.time)
      assert.close(sim:measure().potential, restored:measure().potential, tolerance)
    end
  end)

  it("that is written at intervals keeps the one before", function()
    local folder <close> = files.temporary()
    local sim <close> = liquid {}
    sim:save(folder:file "a.ckpt", { every = 4 })
    sim:run(13)
    for name, step in pairs { ["a.ckpt"] = 12, ["a.ckpt.previous"] = 8 } do
      local restored <close> = nbody.restore(folder:file(name))
      assert.equal(step, restored.step)
    end
  end)

  it("begins a new ramp at its step, and goes on with one that is passed again", function()
    local folder <close> = files.temporary()
    local function heating(to)
      return { thermostat = nbody.bussi { temperature = 1, ramp = { to = to, steps = 50 } } }
    end
    local sim <close> = liquid {}
    sim:run(5)
    sim:set(heating(2))
    sim:run(15)
    sim:save(folder:file "a.ckpt")
    for to, start in pairs { [2] = 5, [3] = 20 } do
      local restored <close> = nbody.restore(folder:file "a.ckpt", heating(to))
      assert.equal(start, restored.thermostat.ramp.start)
    end
  end)

  it("is refused with any byte changed, and when cut anywhere", function()
    local folder <close> = files.temporary()
    local whole = support.text_of "version1.ckpt"
    for at = 1, #whole, 7 do
      local changed = whole:sub(1, at - 1)
        .. string.char((whole:byte(at) + 16) % 256)
        .. whole:sub(at + 1)
      for _, text in ipairs { changed, whole:sub(1, at - 1) } do
        assert.fails(function()
          nbody.restore(folder:write("a.ckpt", text))
        end, "a.ckpt: ")
      end
    end
    assert.fails(function()
      nbody.read(support.sample "version1.ckpt")
    end, "nbody.restore")
  end)

  it("runs nothing that it names", function()
    local folder <close> = files.temporary()
    local tree = sections.read(support.sample "version1.ckpt")
    for cause, pair in pairs {
      ['unknown kind "read"'] = { ["@constructor"] = "read", options = "a.xyz" },
      ["pass it again"] = {
        ["@constructor"] = "pair",
        options = { energy = { ["@function"] = true } },
      },
    } do
      tree.settings.pair = pair
      sections.write("test", folder:file "a.ckpt", tree)
      assert.fails(function()
        nbody.restore(folder:file "a.ckpt")
      end, cause)
    end
    assert.equal(
      20,
      nbody.restore(folder:file "a.ckpt", { pair = nbody.lennard_jones { cutoff = 2 } }).step
    )
  end)

  it("passes over sections that it does not know", function()
    local folder <close> = files.temporary()
    local tree = sections.read(support.sample "version1.ckpt")
    tree.later = { [1] = perigee.zeros(2), [-2] = "a\0b", ["#3"] = false, empty = {} }
    sections.write("test", folder:file "a.ckpt", tree)
    local later = sections.read(folder:file "a.ckpt").later
    assert.same({ 2, "a\0b", false, {} }, { #later[1], later[-2], later["#3"], later.empty })
    assert.equal(20, nbody.restore(folder:file "a.ckpt").step)
  end)
end)

describe("a save that fails", function()
  local SAVE = ('require("perigee.nbody").restore(%q, { device = "serial" }):save "a.ckpt"'):format(
    support.sample "version1.ckpt"
  )

  -- Past its limit on the size of files, a process is killed, or else its writes fail.
  local function save_within(folder, bytes, survives)
    local shell = (survives and "trap '' XFSZ; " or "") .. 'exec prlimit --core=0 --fsize=%d "$@"'
    return child.lua(
      SAVE,
      { folder = folder.path, under = { "sh", "-c", shell:format(bytes), "sh" } }
    )
  end

  it("leaves the old checkpoint whole, wherever the process is killed", function()
    local folder <close> = files.temporary()
    assert.is_true(save_within(folder, 1 << 20).ok)
    local size = #folder:read "a.ckpt"
    folder:write("a.ckpt", "the old one")
    for _, bytes in ipairs { 0, 9, 2000, size - 4, size - 1 } do
      assert.is_false(save_within(folder, bytes).ok)
      assert.equal("the old one", folder:read "a.ckpt")
    end
  end)

  it("is an error that leaves nothing behind, when the disk fills", function()
    local folder <close> = files.temporary()
    folder:write("a.ckpt", "the old one")
    assert.matches("cannot write a.ckpt: File too large", save_within(folder, 2000, true).err)
    assert.same(
      { "the old one", "a.ckpt\n" },
      { folder:read "a.ckpt", child.run({ "ls", folder.path }).out }
    )
    assert.fails(function()
      liquid({}):save "/dev/full"
    end, "No space left")
  end)
end)
