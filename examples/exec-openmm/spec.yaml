# With OpenMM and MDTraj in your Python: ldfpg demo --recipe examples/exec-openmm/spec.yaml
extends: tuned
steps:
  energy:
    uses: exec
    needs: {ensemble: sample}
    with:
      command: [python, energy.py]
      files: [energy.py]
      params: {ph: 7, structures: 10, iterations: 200}
outputs:
  minimised.pdb: energy/minimised.pdb
  energies.json: energy/metrics.json
