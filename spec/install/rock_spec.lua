-- Each way of installing the rock, from a copy of the checkout that is gone when the job runs.
local child = require "spec.support.child"
local files = require "spec.support.files"

describe("the rock #rock", function()
  local folder
  local ROCKSPEC = "perigee-dev-1.rockspec"

  -- Only the baseline is built, and without optimisation: this is about what is installed where.
  local function shell(script)
    local env = { ISAS = "baseline", KERNEL_FLAGS = "-O0", MAKEFLAGS = "-j4" }
    local prologue = [[set -e; rocks() { luarocks --lua-version 5.4 "$@" CFLAGS=-O0; }; ]]
    local options = { folder = folder.path, env = env, seconds = 300 }
    return child.output(child.run({ "sh", "-c", prologue .. script }, options))
  end

  lazy_setup(function()
    folder = files.temporary()
    local copy = 'mkdir "$0" && cp -R Makefile csrc docs kernels luamod rockspec scripts "$0"'
    child.output(child.run { "sh", "-c", copy, folder:file "perigee" })
    local rockspec = files.read("rockspec/" .. ROCKSPEC):gsub("/path/to", folder.path)
    folder:write(ROCKSPEC, rockspec)
    shell(([[
      (cd perigee && git init -q && git add . &&
        git -c user.name=spec -c user.email=spec@localhost commit -qm all)
      luarocks --lua-version 5.4 pack @
      rocks install --deps-mode=none --tree git @
      (cd perigee && rocks make --deps-mode=none --tree ../checkout)
      rm -rf perigee
      rocks install --deps-mode=none --tree source perigee-dev-1.src.rock
      luarocks --lua-version 5.4 pack --tree checkout perigee
      rocks install --deps-mode=none --tree binary perigee-dev-1.linux-*.rock
    ]]):gsub("@", ROCKSPEC))
  end)

  lazy_teardown(function()
    folder:close()
  end)

  for _, tree in ipairs { "checkout", "source", "binary", "git" } do
    it("runs the main job when installed from " .. tree, function()
      assert.matches("kinetic", shell(tree .. "/bin/perigee nbody --cells 6"):lower())
      folder:write("where.lua", [[io.write(package.searchpath("perigee.core", package.cpath))]])
      assert.matches(tree .. "/", shell(tree .. "/bin/perigee run where.lua"), 1, true)
    end)
  end
end)
