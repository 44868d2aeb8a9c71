# The paper's Table 6: 27 encoders, ranked by their heads' error on held-out frames.
# ldfpg run scans/encoders --set frames.topology=top.pdb --set frames.trajectories=run*.xtc
name: encoders
extends: paper-blind
sweep:
  grid:
    encoder.terms: [4, 8, 16]
    encoder.neighbours: [4, 8, 16]
    encoder.latent: [4, 8, 16]
  until: encoder
  objective: {metric: encoder.held_out.mse, goal: min}
