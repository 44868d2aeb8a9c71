"""Simulates the last ten residues of a protein, hot enough to lose all structure, and saves the heavy atoms."""

import sys

import mdtraj
import numpy as np
import openmm
from openmm import app, unit

protein, out = app.PDBFile(sys.argv[1]), sys.argv[2]
model = app.Modeller(protein.topology, protein.positions)
model.delete(list(model.topology.residues())[:-10])
force_field = app.ForceField("amber99sbildn.xml")
model.addHydrogens(force_field)
system = force_field.createSystem(model.topology, constraints=app.HBonds, hydrogenMass=3 * unit.amu)
# A dielectric of 16 stands in for water, at a tenth of implicit solvent's cost.
charges = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
for i in range(charges.getNumParticles()):
    charge, *rest = charges.getParticleParameters(i)
    charges.setParticleParameters(i, charge / 4, *rest)
for i in range(charges.getNumExceptions()):
    first, second, product, *rest = charges.getExceptionParameters(i)
    charges.setExceptionParameters(i, first, second, product / 16, *rest)

integrator = openmm.LangevinMiddleIntegrator(450, 1, 0.004)
simulation = app.Simulation(model.topology, system, integrator, openmm.Platform.getPlatformByName("Reference"))
simulation.context.setPositions(model.positions)
simulation.minimizeEnergy()
simulation.step(5000)
frames = []
for _ in range(3000):
    simulation.step(200)
    frames.append(
        simulation.context.getState(getPositions=True).getPositions(asNumpy=True).value_in_unit(unit.nanometer)
    )
run = mdtraj.Trajectory(np.array(frames), mdtraj.Topology.from_openmm(model.topology))
run = run.atom_slice(run.topology.select("not element H")).center_coordinates()
run[0].save(f"{out}.pdb")
run.save(f"{out}.xtc")
