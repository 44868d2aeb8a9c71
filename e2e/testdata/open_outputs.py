"""Opens a fit's files as a Python user would, and prints their shapes."""

import sys
from pathlib import Path

import mdtraj
import numpy as np
import zarr
from safetensors.numpy import load_file

out, frames, pool = map(Path, sys.argv[1:])

ensemble = mdtraj.load(out / "ensemble.xtc", top=out / "topology.pdb")
original = mdtraj.load(out / "example/run01.xtc", top=out / "example/topology.pdb")
assert [str(a) for a in ensemble.top.atoms] == [str(a) for a in original.top.atoms]
bonds = [(a.index, b.index) for a, b in ensemble.top.bonds]
assert np.abs(mdtraj.compute_distances(ensemble, bonds) - 0.14).max() < 0.04
print("ensemble", ensemble.xyz.shape)

stored = zarr.open_array(frames / "frames.zarr", mode="r")
assert np.abs(stored[:] - 10 * original.superpose(original[0]).xyz).max() < 0.01
print("frames", stored.shape)

latents = zarr.open_array(pool / "latents.zarr", mode="r")
assert latents.shards is not None and 0.5 < np.std(latents[:]) < 2
print("latents", latents.shape)

print("model", *sorted({name.split("/")[0] for name in load_file(out / "model.safetensors")}))
