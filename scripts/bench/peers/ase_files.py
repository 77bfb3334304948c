"""Times ASE reading a file, or writing its atoms again: ase_files.py FILE FORMAT [FORMAT_OUT]"""
import sys
import time

import ase.io

path, kind, *kind_out = sys.argv[1:]
atoms = ase.io.read(path, format=kind)  # also warms up
extra = {"velocities": True} if kind_out == ["lammps-data"] else {}
times = []
for _ in range(2):
    start = time.perf_counter()
    if kind_out:
        ase.io.write(path + ".ase", atoms, format=kind_out[0], **extra)
    else:
        ase.io.read(path, format=kind)
    times.append(time.perf_counter() - start)
print(min(times), "ASE", ase.__version__)
