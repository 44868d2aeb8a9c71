# The backbone first, then the side chains, each with a diffusion model of its own.
name: paper-sequential
extends: paper-blind
steps:
  encoder:
    with: {latent: 8}
  pool:
    uses: sequential-pool
  backbone:
    uses: backbone-decoder
    needs: {frames: frames, latents: pool}
  decoder:
    uses: side-chain-decoder
    needs: {backbone: backbone}
  diffusion:
    with: {part: backbone, timesteps: 500, beta_start: 0.005, beta_end: 0.1}
  side_diffusion:
    uses: ddpm
    needs: {latents: pool}
    with: {part: side_chain, timesteps: 500, beta_start: 0.005, beta_end: 0.1}
  sample:
    needs: {side_diffusion: side_diffusion}
  report:
    needs: {backbone: backbone, side_diffusion: side_diffusion}
