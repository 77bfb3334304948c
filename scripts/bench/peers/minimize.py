"""Minimisations of Lennard-Jones clusters by SciPy's L-BFGS-B: minimize.py STARTS.npy"""

import sys
import time

import numba
import numpy
import scipy.optimize


@numba.njit(fastmath=True)
def energy_and_gradient(x):
    energy, gradient = 0.0, numpy.zeros_like(x)
    for i in range(0, len(x), 3):
        for j in range(0, i, 3):
            dx, dy, dz = x[i] - x[j], x[i + 1] - x[j + 1], x[i + 2] - x[j + 2]
            u = 1 / (dx * dx + dy * dy + dz * dz)
            s = u * u * u
            energy += 4 * s * (s - 1)
            slope = -24 * u * s * (2 * s - 1)
            for k, d in enumerate((dx, dy, dz)):
                gradient[i + k] += slope * d
                gradient[j + k] -= slope * d
    return energy, gradient


starts = numpy.load(sys.argv[1])
energy_and_gradient(starts[0].ravel())
begun = time.perf_counter()
for start in starts:
    options = {"gtol": 1e-4, "ftol": 0}
    scipy.optimize.minimize(
        energy_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
print((time.perf_counter() - begun) / len(starts), "SciPy", scipy.__version__, "with Numba")
