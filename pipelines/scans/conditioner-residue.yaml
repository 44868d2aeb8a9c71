# The rest of the paper's Table 17: residue pooling with attention, with one level, and with two.
# ldfpg run scans/conditioner-residue --set frames.topology=top.pdb --set frames.trajectories=run*.xtc
name: conditioner-residue
extends: paper-residue
sweep:
  grid:
    decoder.conditioner: [x_ref, z_ref]
  points:
    - {decoder.attention: residue}
    - {decoder.attention: none}
    - {decoder.attention: none, pool.height2: 50, pool.width2: 2}
  until: decoder
  objective: {metric: decoder.held_out.mse, goal: min}
