-- Sends the shoppers shopping on one thread, on every thread, and on each OpenCL device.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"

local parser = require "argparse"("run_shopper", "Times small matrix products on each device.")
parser:option("--count", "The number of shoppers.", "65536", tonumber)
parser:option("--dimension", "The side of each shopper's matrices.", "64", tonumber)
parser:option("--device", "A device to compare with serial. Default: all of them."):count "*"
local options = parser:parse()

local A, B = 123, 456

---@param device perigee.Device
---@param count integer
---@return perigee.Shoppers
local function shoppers_on(device, count)
  local side = options.dimension
  return perigee.shoppers { count = count, dimension = side, a = A, b = B, device = device }
end

---@return perigee.Device[]
local function chosen_devices()
  local serial = perigee.device "serial"
  local chosen = { serial }
  for _, selector in ipairs(#options.device > 0 and options.device or perigee.devices()) do
    local device = perigee.device(selector)
    if device ~= serial then chosen[#chosen + 1] = device end
  end
  return chosen
end

---@param device perigee.Device
---@return number seconds until the receipts are on the host
local function time_shopping(device)
  shoppers_on(device, math.min(options.count, 256)):shop():to "cpu" -- builds the kernel
  local shoppers = shoppers_on(device, options.count)
  local start = perigee.clock()
  local receipts = shoppers:shop():to "cpu"
  local seconds = perigee.clock() - start

  local expected = A * B * options.dimension ^ 3
  local miss = (receipts - expected):abs():max() / expected
  if miss > 1e-4 or miss ~= miss then error(device.id .. " gave wrong receipts", 0) end
  return seconds
end

local function main()
  if options.count < 1 then error("--count must be at least 1", 0) end
  local devices = chosen_devices()
  local job = perigee.shoppers { count = options.count, dimension = options.dimension }
  local gigaflop = 2 * job.count * job.dimension ^ 3 / 1e9
  print(("%s: %.4g GFLOP\n"):format(job, gigaflop))
  print(("%-11s %9s %9s %9s  %s"):format("device", "seconds", "GFLOP/s", "speed-up", "name"))
  local serial_seconds
  for _, device in ipairs(devices) do
    local seconds = time_shopping(device)
    serial_seconds = serial_seconds or seconds
    local row = "%-11s %9.4f %9.1f %8.2fx  %s"
    print(row:format(device.id, seconds, gigaflop / seconds, serial_seconds / seconds, device.name))
  end
end

local ok, message = pcall(main)
if not ok then parser:error((tostring(message):gsub("^[^\n]-%.lua:%d+: ", ""))) end
