local child = require "spec.support.child"
local files = require "spec.support.files"
local paths = require "spec.support.paths"

describe("calls with wrong types, closed objects and extreme numbers", function()
  -- PERIGEE_FUZZ_SEEDS=100 searches further.
  for seed = 1, tonumber(os.getenv "PERIGEE_FUZZ_SEEDS" or 3) do
    it("work or raise an error, and leak nothing, with seed " .. seed, function()
      local folder <close> = files.temporary()
      local source = ([[
        local outcome = require("spec.support.host").run {
          source = [=[return dofile(%q)(%d, 2500)]=],
          memory_limit = 64 << 20,
        }
        assert(outcome[1].ok, outcome[1].result)
        assert(outcome.leaks == 0, "leaked")
        io.write(outcome[1].result)]]):format(paths.root .. "/spec/support/fuzzer.lua", seed)
      local worked = tonumber(child.output(child.lua(source, { folder = folder.path })))
      assert.is_true(worked > 500 and worked < 2000, worked)
    end)
  end
end)
