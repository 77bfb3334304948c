"""Times pytreegrav at its widest opening angle that is as accurate as a given error.

treegrav.py POSITIONS.npy EXACT_FORCES.npy ERROR, for equal masses with no softening.
"""

import importlib.metadata
import sys
import time

import numpy
import pytreegrav

position, exact, allowed = numpy.load(sys.argv[1]), numpy.load(sys.argv[2]), float(sys.argv[3])
mass = numpy.full(len(position), 1 / len(position))


def attempt(theta):
    """The seconds of one force evaluation, and its relative error."""
    start = time.perf_counter()
    found = pytreegrav.Accel(position, mass, theta=theta, method="tree", parallel=True,
                             quadrupole=True)
    seconds = time.perf_counter() - start
    return seconds, numpy.linalg.norm(found * mass[:, None] - exact) / numpy.linalg.norm(exact)


theta = 0.8
while attempt(theta)[1] > allowed:
    theta *= 0.95
print(min(attempt(theta)[0] for _ in range(2)), "pytreegrav",
      importlib.metadata.version("pytreegrav"), f"(theta {theta:.2f}, error {allowed:.1e})")
