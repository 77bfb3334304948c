-- Lists the devices, marks the default, and shows the machine's topology.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"

require "argparse"("devices", "Lists the devices that perigee can use."):parse()

local row = "%1s %-11s %-11s %5s %10s  %-3s  %s"
print(row:format("", "device", "kind", "units", "memory", "f64", "name"))
for _, device in ipairs(perigee.devices()) do
  print(
    row:format(
      device == perigee.device() and "*" or "",
      device.id,
      device.kind,
      device.units,
      ("%.1f GiB"):format(device.memory / 2 ^ 30),
      device.f64 and "yes" or "no",
      device.name .. (device.simd and " (" .. device.simd .. ")" or "")
    )
  )
end
print("\n* is the default.\n")
print(perigee.topology())
