-- perigee.nbody: bodies, the laws between them, and simulations.
local gather = require "perigee.topics"

return gather({}, "perigee.nbody.", {
})
