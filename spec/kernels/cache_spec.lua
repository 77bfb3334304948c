local child = require "spec.support.child"
local files = require "spec.support.files"

local PROGRAM = [[
  local perigee = require "perigee"
  local function helper(x) return x * FACTOR end
  local a = perigee.full(40, 1.5)
  print(("%q"):format(perigee.kernel(function(v)
    local sum = 0.25
    for i = 1, #v do sum = sum + helper(v[i]) end
    return sum
  end)(a)))]]

local function run(factor, env, prefix)
  return child.lua((prefix or "") .. PROGRAM:gsub("FACTOR", factor), { env = env })
end

local function result(...)
  return tonumber(child.output(run(...)))
end

local function listing(folder)
  return child.output(child.run { "ls", "-A", folder })
end

describe("the cache of compiled code", function()
  it("spares a second process the compiler, but never serves an edited helper", function()
    local folder <close> = files.temporary()
    local cc = folder:write("a compiler", '#!/bin/sh\necho run >> "$0.log"\nexec cc "$@"\n')
    child.output(child.run { "chmod", "+x", cc })
    child.output(child.run { "ln", "-s", cc, folder:file "logging-cc" })
    local env = {
      PERIGEE_CACHE = folder:file "it's $(a) cache/inner",
      PERIGEE_CC = folder:file "logging-cc",
    }
    assert.equal(30.25, result("0.5", env))
    assert.equal(30.25, result("0.5", env))
    assert.equal("run\n", folder:read "logging-cc.log")
    assert.equal(90.25, result("1.5", env))
    assert.equal("700\n", child.output(child.run { "stat", "-c", "%a", env.PERIGEE_CACHE }))
  end)

  it("is safe when processes fill it at once, and mends a damaged entry", function()
    local folder <close> = files.temporary()
    local env, script = { PERIGEE_CACHE = folder:file "cache" }, PROGRAM:gsub("FACTOR", "2")
    local race = 'for k in 1 2 3 4; do lua5.4 "$0" & done; wait'
    local output = child.output(
      child.with_perigee({ "sh", "-c", race, folder:write("k.lua", script) }, { env = env })
    )
    assert.equal(("%q\n"):format(120.25):rep(4), output)
    local entry = assert(listing(env.PERIGEE_CACHE):match "^(%x+%.so)\n$")
    folder:write("cache/" .. entry, "damaged")
    assert.equal(120.25, result("2", env))
  end)

  it("evicts what was used longest ago, and nothing that is not its own", function()
    local folder <close> = files.temporary()
    local env = { PERIGEE_CACHE = folder:file "cache" }
    result("2", env)
    local used = listing(env.PERIGEE_CACHE):match "%x+%.so"
    local function plant(name, size, age)
      child.output(child.run { "truncate", "-s", size, folder:file("cache/" .. name) })
      child.output(child.run { "touch", "-d", age .. " ago", folder:file("cache/" .. name) })
      return name
    end
    local function entry(digit, suffix)
      return digit:rep(32) .. ".so" .. (suffix or "")
    end
    local kept = {
      [plant(used, "+0", "9 days")] = true,
      [plant(entry "a", "40M", "2 days")] = true,
      [plant(entry "b", "40M", "3 days")] = false,
      [plant(entry("c", ".draft0.c"), "1", "1 minute")] = true,
      [plant(entry("d", ".draft0.c"), "1", "2 days")] = false,
      [plant("mine.so", "90M", "9 days")] = true,
    }
    result("2", env)
    result("3", env)
    for name, is_kept in pairs(kept) do
      assert.equal(is_kept, listing(env.PERIGEE_CACHE):find(name, 1, true) ~= nil, name)
    end
  end)

  it("is not a folder that others can write to", function()
    local folder <close> = files.temporary()
    child.output(child.run { "mkdir", "-m", "777", folder:file "open" })
    assert.matches("only you can write to", run("1", { PERIGEE_CACHE = folder:file "open" }).err)
    assert.equal("", listing(folder:file "open"))
  end)
end)

describe("without a C compiler", function()
  local env = { PERIGEE_CC = "no-such-compiler" }

  it("the error says what to install or which device to use", function()
    assert.matches('install gcc or clang.*"opencl"', run("1", env).err)
  end)

  it("kernels still run on OpenCL", function()
    assert.equal(60.25, result("1", { PERIGEE_CC = env.PERIGEE_CC, PERIGEE_DEVICE = "opencl" }))
  end)
end)

describe("under a German locale", function()
  it("kernels are the same", function()
    local folder <close> = files.temporary()
    child.output(child.run { "localedef", "-i", "de_DE", "-f", "UTF-8", folder:file "de_DE.UTF-8" })
    local env = { LOCPATH = folder:file "", PERIGEE_CACHE = folder:file "cache" }
    local german = 'assert(os.setlocale "de_DE.UTF-8" and tostring(0.5) == "0,5");'
    assert.equal(45.25, result("0.75", env, german))
    assert.equal(45.25, result("0.75", env))
    assert.matches("^%x+%.so\n$", listing(env.PERIGEE_CACHE))
  end)
end)
