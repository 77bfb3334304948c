"""A step of the melt under a custom pair energy in OpenMM: custom_force.py STATE.npy SIDE ENERGY"""

import os
import sys
import timeit

import numpy
import openmm

state, side, energy = numpy.load(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
STEPS = 50

pairs = openmm.CustomNonbondedForce(energy)
pairs.setNonbondedMethod(openmm.CustomNonbondedForce.CutoffPeriodic)
pairs.setCutoffDistance(2.5)
system = openmm.System()
system.setDefaultPeriodicBoxVectors(*(side * numpy.eye(3)))
for _ in range(state.shape[1]):
    system.addParticle(1.0)
    pairs.addParticle()
system.addForce(pairs)

# With nm, ps, daltons and kJ/mol, OpenMM's equations of motion are those of reduced units.
verlet = openmm.VerletIntegrator(0.005)
cpu = openmm.Platform.getPlatformByName("CPU")
context = openmm.Context(system, verlet, cpu, {"Threads": os.environ["OMP_NUM_THREADS"]})
context.setPositions(state[0])
context.setVelocities(state[1])
verlet.step(10)
seconds = min(timeit.repeat(lambda: verlet.step(STEPS), number=1, repeat=2))
print(seconds / STEPS, "OpenMM", openmm.__version__)
