"""Times ASE reading a file, or writing its atoms again: ase_files.py FILE FORMAT [FORMAT_OUT]"""
import sys
import time

import ase.io

path, kind, *kind_out = sys.argv[1:]
start = time.perf_counter()
atoms = ase.io.read(path, format=kind)
if kind_out:
    extra = {"velocities": True} if kind_out == ["lammps-data"] else {}
    start = time.perf_counter()
    ase.io.write(path + ".ase", atoms, format=kind_out[0], **extra)
print(time.perf_counter() - start, "ASE", ase.__version__)
