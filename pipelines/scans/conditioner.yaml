# The paper's Table 17: the conditioner and cross-attention, under blind pooling. The paper does not give its
# pooling sizes, so these are its main ones. The last point is its one run with AdamW.
# ldfpg run scans/conditioner --set frames.topology=top.pdb --set frames.trajectories=run*.xtc
name: conditioner
extends: paper-blind
sweep:
  grid:
    decoder.conditioner: [x_ref, z_ref]
  points:
    - {decoder.attention: none}
    - {decoder.attention: global}
    - {decoder.attention: none, decoder.weight_decay: 0.01}
  exclude:
    - {decoder.conditioner: x_ref, decoder.weight_decay: 0.01}
  until: decoder
  objective: {metric: decoder.held_out.mse, goal: min}
