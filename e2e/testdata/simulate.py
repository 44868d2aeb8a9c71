"""Simulates two copies of a protein in water for a moment, and saves mmCIF and DCD as an OpenMM user would."""

import sys

import numpy as np
import openmm
from openmm import app, unit

protein, out = app.PDBFile(sys.argv[1]), sys.argv[2]
force_field = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
xyz = np.array(protein.positions.value_in_unit(unit.nanometer))
thinnest = int(np.ptp(xyz, axis=0).argmin())
xyz[:, thinnest] += np.ptp(xyz[:, thinnest]) + 0.2
model = app.Modeller(protein.topology, protein.positions)
model.add(protein.topology, [openmm.Vec3(*at) for at in xyz] * unit.nanometer)
model.addHydrogens(force_field)
model.addSolvent(force_field, padding=0.3 * unit.nanometer, boxShape="dodecahedron")
with open(f"{out}.cif", "w") as file:
    app.PDBxFile.writeFile(model.topology, model.positions, file)

system = force_field.createSystem(model.topology, app.CutoffPeriodic, 0.7 * unit.nanometer, app.HBonds)
simulation = app.Simulation(model.topology, system, openmm.LangevinMiddleIntegrator(300, 5, 0.001))
simulation.context.setPositions(model.positions)
simulation.minimizeEnergy(maxIterations=40)
simulation.reporters.append(app.DCDReporter(f"{out}.dcd", 10, enforcePeriodicBox=True))
simulation.step(300)
