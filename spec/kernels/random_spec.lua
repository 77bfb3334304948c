local devices = require "spec.support.devices"
local generate = require "spec.kernels.generator"
local oracle = require "spec.kernels.oracle"
local perigee = require "perigee"

local array = oracle.array

-- PERIGEE_SPEC_KERNELS="100 400" tries those seeds instead, on every device.
local first, last = (os.getenv "PERIGEE_SPEC_KERNELS" or ""):match "(%d+) (%d+)"

describe("a random kernel", function()
  devices.each(function(device)
    local count = device.id == "cpu" and 24 or 3
    local start = tonumber(first)
      or device.id == "cpu" and 1
      or 100 * #device.id + device.group_size
    for seed = start, tonumber(last) or start + count - 1 do
      it("equals its function run on tables, seed " .. seed, function()
        local source = generate(seed)
        local kernel = perigee.kernel(assert(load(source, "=random"))()):on(device)
        local n = seed % 4 == 0 and 90 or 45
        local shape = { n, n }
        local y = array(shape, "f64", function(j, i)
          return (i * j % 11) / 4 - 1
        end)
        local arguments = {
          array(shape),
          array(shape, "i64"),
          array(shape),
          y,
          array(shape, "i32"),
          n,
          0.25,
        }
        local ok, message = pcall(oracle.same, kernel, table.unpack(arguments))
        assert(ok, ("%s\n%s"):format(tostring(message), source))
      end)
    end
  end)
end)
