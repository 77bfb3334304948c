local cases = require "spec.nbody.cases"
local child = require "spec.support.child"
local devices = require "spec.support.devices"
local pairs_of = require "spec.support.pairs"

for _, method in ipairs { "all_pairs", "cutoff" } do
  describe("forces by " .. method .. " equal a direct sum", function()
    devices.each(function(device)
      for _, precision in ipairs(pairs_of.precisions) do
        for _, case in ipairs(cases[method]) do
          if not (case.wide and precision == "single") then
            it(("for %s in %s"):format(case.name, precision), function()
              pairs_of.check(assert, case, device, precision)
            end)
          end
        end
      end
    end)

    for _, set in ipairs(devices.instruction_sets) do
      it("with " .. set, function()
        local source = [[
          require "spec.support.assertions"
          local pairs_of = require "spec.support.pairs"
          for _, case in ipairs(require("spec.nbody.cases").%s) do
            for k = 1, case.wide and 2 or 3 do
              local precision = pairs_of.precisions[k]
              local ok, message = pcall(pairs_of.check, require "luassert", case, "cpu", precision)
              if not ok then print(case.name, precision, message) end
            end
          end
          io.write(require("perigee").device("cpu").simd)]]
        local env = { PERIGEE_SIMD = set, OMP_NUM_THREADS = 3 }
        assert.equal(set, child.output(child.lua(source:format(method), { env = env })))
      end)
    end
  end)
end
