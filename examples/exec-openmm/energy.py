"""Adds hydrogens to generated structures, minimises them in OpenMM, and reports their energies."""

import json
import os
from pathlib import Path

import mdtraj
import numpy as np
import openmm
from openmm import app, unit

ensemble = Path(os.environ["LDFPG_IN_ENSEMBLE"])
out = Path(os.environ["LDFPG_OUT"])
checkpoint = Path(os.environ["LDFPG_CHECKPOINT"])
force_field = app.ForceField("amber14-all.xml", "implicit/obc2.xml")


def main() -> None:
    topology = app.PDBFile(str(ensemble / "topology.pdb")).topology
    structures = mdtraj.load(ensemble / "ensemble.xtc", top=ensemble / "topology.pdb")
    structures = structures[: int(os.environ["LDFPG_PARAM_STRUCTURES"])]
    ph = float(os.environ["LDFPG_PARAM_PH"])
    platform = openmm.Platform.getPlatformByName("CPU")

    # The first structure settles the protonation, so that all have the same atoms.
    first = app.Modeller(topology, structures.openmm_positions(0))
    variants = first.addHydrogens(force_field, pH=ph, platform=platform)
    system = force_field.createSystem(first.topology)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": os.environ["LDFPG_CORES"]})

    def energy() -> float:
        return float(context.getState(energy=True).getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole))

    for number in range(len(structures)):
        saved = checkpoint / f"{number}.npz"
        if saved.exists():  # an earlier try got this far
            continue
        model = app.Modeller(topology, structures.openmm_positions(number))
        model.addHydrogens(force_field, pH=ph, variants=variants, platform=platform)
        context.setPositions(model.positions)
        before = energy()
        openmm.LocalEnergyMinimizer.minimize(context, maxIterations=int(os.environ["LDFPG_PARAM_ITERATIONS"]))
        minimised = context.getState(positions=True).getPositions(asNumpy=True).value_in_unit(unit.nanometer)
        # Written elsewhere and then moved, so that the checkpoint never holds half a file.
        np.savez("partial.npz", positions=minimised, energies=[before, energy()])
        os.replace("partial.npz", saved)
        print(f"structure {number + 1}: {before:.0f} to {energy():.0f} kJ/mol", flush=True)

    results = [np.load(checkpoint / f"{number}.npz") for number in range(len(structures))]
    xyz = np.array([result["positions"] for result in results])
    mdtraj.Trajectory(xyz, mdtraj.Topology.from_openmm(first.topology)).save(out / "minimised.pdb")
    start, end = np.median([result["energies"] for result in results], axis=0)
    (out / "metrics.json").write_text(json.dumps({"kj_per_mol": {"generated": start, "minimised": end}}))


if __name__ == "__main__":
    main()
