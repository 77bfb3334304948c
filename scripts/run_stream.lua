#!/usr/bin/env lua5.4
-- STREAM's four kernels: as one task each, and then in blocks that any device may take.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"

local parser = require "argparse"("run_stream.lua", "Measures memory bandwidth with tasks.")
parser:option("--length", "The f64 elements in each of three arrays.", "20000000", tonumber)
parser:option("--blocks", "The tasks that each kernel is split into.", "32", tonumber)
parser:option("--rounds", "How often the kernels run; the best time counts.", "5", tonumber)
parser:option("--device", "A device for the blocks. Default: any."):count "*"
parser:option("--trace", "A file for a trace of the blocked run, which Perfetto opens.")
local given = parser:parse()
if given.length < 1 or given.rounds < 1 or given.rounds > 100 then
  parser:error "--length must be at least 1, and --rounds from 1 to 100"
end

local SCALAR = 3.0

local copy = perigee.kernel(function(a, _, c)
  for i = 1, #a do
    c[i] = a[i]
  end
end)

local scale = perigee.kernel(function(_, b, c)
  for i = 1, #b do
    b[i] = SCALAR * c[i]
  end
end)

local add = perigee.kernel(function(a, b, c)
  for i = 1, #a do
    c[i] = a[i] + b[i]
  end
end)

local triad = perigee.kernel(function(a, b, c)
  for i = 1, #a do
    a[i] = b[i] + SCALAR * c[i]
  end
end)

local KERNELS = {
  { name = "copy", kernel = copy, arrays = 2 },
  { name = "scale", kernel = scale, arrays = 2 },
  { name = "add", kernel = add, arrays = 3 },
  { name = "triad", kernel = triad, arrays = 3 },
}

---@param arrays perigee.Array[]
---@param rounds integer
local function check(arrays, rounds)
  local a, b, c = 1.0, 0.0, 0.0
  for _ = 1, rounds do
    b = SCALAR * a
    c = a + b
    a = b + SCALAR * c
  end
  for k, expected in ipairs { a, b, c } do
    local miss = math.max(arrays[k]:max() - expected, expected - arrays[k]:min())
    assert(miss <= 1e-13 * expected, "the results are wrong")
  end
end

---Prints each kernel's best rate, and then that of all rounds with no waits between their tasks.
---@param title string
---@param submit fun(step: table, a: perigee.Array, b: perigee.Array, c: perigee.Array)
local function stream(title, submit)
  local n, rates = given.length, {}
  local a, b, c = perigee.full(n, 1), perigee.zeros(n), perigee.zeros(n)
  local function gigabytes_a_second(arrays, start)
    perigee.taskwait { noflush = true }
    return arrays * 8 * n / (perigee.clock() - start) / 1e9
  end
  for _ = 1, given.rounds do
    for k, step in ipairs(KERNELS) do
      local start = perigee.clock()
      submit(step, a, b, c)
      rates[k] = math.max(rates[k] or 0, gigabytes_a_second(step.arrays, start))
    end
  end
  local start = perigee.clock()
  for _ = 1, given.rounds do
    for _, step in ipairs(KERNELS) do
      submit(step, a, b, c)
    end
  end
  rates[#rates + 1] = gigabytes_a_second(10 * given.rounds, start)
  check({ a, b, c }, 2 * given.rounds)
  print(("%-16s %8.1f %8.1f %8.1f %8.1f %10.1f"):format(title, table.unpack(rates)))
end

local function blocked(step, a, b, c)
  local devices = #given.device > 0 and given.device or "any"
  perigee.taskloop {
    step.kernel,
    a,
    b,
    c,
    devices = devices,
    num_tasks = given.blocks,
    label = step.name,
  }
end

print(("%-16s %8s %8s %8s %8s %10s"):format("GB/s", "copy", "scale", "add", "triad", "unwaited"))
stream("one task each", function(step, a, b, c)
  perigee.task { step.kernel, a, b, c, label = step.name }
end)
if given.trace then
  perigee.trace(given.trace, stream, "blocked", blocked)
else
  stream("blocked", blocked)
end
print "The results are right."
