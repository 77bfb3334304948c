-- The devices on which one spec body runs: cpu, serial, the first checking device, and every OpenCL
-- device. PoCL appears twice, with groups of 1 lane as on a CPU and of 64 as on a GPU.
-- PERIGEE_SPEC_DEVICES="cpu opencl:2" narrows the list.
local busted = require "busted"
local perigee = require "perigee"

local devices = { all = {} }

local wanted = os.getenv "PERIGEE_SPEC_DEVICES"
if wanted then
  for selector in wanted:gmatch "%S+" do
    table.insert(devices.all, perigee.device(selector))
  end
else
  for _, device in ipairs(perigee.devices()) do
    if device.backend ~= "checking" or device.id == "checking:1" then
      table.insert(devices.all, device)
    end
  end
end

-- devices.each(function(device) it(...) end) opens a `describe` for each device.
function devices.each(body)
  for _, device in ipairs(devices.all) do
    busted.describe("on " .. device.id, function()
      body(device)
    end)
  end
end

-- The values that PERIGEE_SIMD can take here.
devices.instruction_sets = require("perigee.core").device.instruction_sets()

return devices
