"""Times a leapfrog step of REBOUND on a Plummer sphere: gravity.py basic|tree BODIES STEPS."""

import sys
import time

import numpy
import rebound

method, count, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random = numpy.random.default_rng(1)
enclosed = 0.999 * (1 - random.random(count))
radius = 3 * numpy.pi / 16 / numpy.sqrt(enclosed ** (-2 / 3) - 1)
points = random.normal(size=(count, 3))
points *= (radius / numpy.linalg.norm(points, axis=1))[:, None]

simulation = rebound.Simulation()
simulation.integrator = "leapfrog"
simulation.dt = 1e-3
simulation.softening = 0.01
if method == "tree":
    simulation.root_size = 100.0
    simulation.opening_angle2 = 0.5**2
simulation.gravity = method
for x, y, z in points:
    simulation.add(m=1 / count, x=x, y=y, z=z)

times = []
for _ in range(2 if method == "tree" else 4):
    start = time.perf_counter()
    simulation.steps(steps)
    times.append((time.perf_counter() - start) / steps)
print(min(times), "REBOUND", rebound.__version__, "(one thread)")
