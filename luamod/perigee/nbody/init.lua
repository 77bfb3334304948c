-- perigee.nbody: bodies, the laws between them, and simulations.
local gather = require "perigee.topics"

return gather({ bodies = require("perigee.nbody.bodies").bodies }, "perigee.nbody.", {
  "lattice",
  "files",
  "lennard_jones",
  "pair",
  "gravity",
  "stars",
  "orbits",
  "thermostats",
  "simulation",
  "analysis.rdf",
  "analysis.msd",
  "analysis.average",
})
