# A small latent for each residue, and a wide denoiser for all of them.
name: paper-residue
extends: paper-blind
steps:
  encoder:
    with: {latent: 4}
  pool:
    uses: residue-pool
  decoder:
    uses: residue-decoder
  diffusion:
    with: {width: 4096, timesteps: 1500, epochs: 150000}
