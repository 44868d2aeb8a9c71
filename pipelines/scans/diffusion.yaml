# The paper's Tables 11 to 16: 3 autoencoders, 2 denoisers and 15 noise schedules.
# The paper ranks by lDDT, which copies of the first frame would win; it is among the metrics.
# ldfpg run scans/diffusion --set frames.topology=top.pdb --set frames.trajectories=run*.xtc
name: diffusion
extends: paper-blind
steps:
  sample:
    with: {samples: 5000}
sweep:
  zip:
    - encoder.latent: [4, 8, 16]
      pool.height: [30, 35, 50]
    - diffusion.timesteps: [1200, 1400, 1500, 1400, 1400, 1600, 450, 475, 500, 525, 550, 500, 500, 500, 500]
      diffusion.beta_start: [5e-6, 5e-6, 5e-6, 5e-6, 5e-6, 5e-6, 0.005, 0.005, 0.005, 0.005, 0.005, 0.004, 0.004, 0.006, 0.006]
      diffusion.beta_end: [0.02, 0.03, 0.03, 0.02, 0.04, 0.03, 0.1, 0.1, 0.1, 0.1, 0.1, 0.09, 0.11, 0.09, 0.11]
  grid:
    diffusion.network: [mlp_v2, conv2d]
  until: score
  objective: {metric: score.held_out.jsd_sc_each, goal: min}
