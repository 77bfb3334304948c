-- perigee: devices, resident arrays, kernels and tasks.
local gather = require "perigee.topics"

return gather({ version = "0.1.0" }, "perigee.", {
  "devices",
  "help",
  "arrays",
  "offload",
  "tasks",
  "kernels",
  "files",
  "pictures",
  "shoppers",
})
