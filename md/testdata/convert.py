"""Writes frames in each format, whole and wrapped into a triclinic cell, and reads what ldfpg wrote."""

import json
import sys
from pathlib import Path

import MDAnalysis
import mdtraj
import numpy as np
from openmm import app

folder = Path(sys.argv[1])
top = str(folder / "ours.pdb")
frames = mdtraj.load(top)


def gap(angstrom: object) -> float:
    return float(np.abs(np.asarray(angstrom) - 10 * frames.xyz).max())


gaps = {}
for name in ("xtc", "dcd", "pdb", "cif"):
    path = str(folder / f"ours.{name}")
    loaded = mdtraj.load(path) if name == "cif" else mdtraj.load(path, top=top)
    assert [a.name for a in loaded.top.atoms] == [a.name for a in frames.top.atoms]
    gaps[f"mdtraj {name}"] = gap(10 * loaded.xyz)
    if name == "cif":  # MDAnalysis reads it through OpenMM, and then only the first model
        first = MDAnalysis.Universe(app.PDBxFile(path)).atoms.positions
        gaps["mdanalysis cif"] = float(np.abs(first - 10 * frames.xyz[0]).max())
    else:
        universe = MDAnalysis.Universe(top, path)
        gaps[f"mdanalysis {name}"] = gap([step.positions.copy() for step in universe.trajectory])

frames.unitcell_lengths = np.tile([4.1, 4.6, 5.2], (len(frames), 1))
frames.unitcell_angles = np.tile([70.0, 105.0, 80.0], (len(frames), 1))
edges = frames.unitcell_vectors[0]
wrapped = frames[:]
fractions = (frames.xyz - frames.xyz.mean(axis=1, keepdims=True)) @ np.linalg.inv(edges)
wrapped.xyz = (frames.xyz - np.floor(fractions) @ edges).astype(np.float32)
for name in ("xtc", "trr", "dcd", "nc", "gro"):
    frames.save(folder / f"whole.{name}")
    wrapped.save(folder / f"wrapped.{name}")
(folder / "gaps").write_text(json.dumps(gaps))
