# The paper's main result: one small latent for the whole protein. Days on a CPU.
name: paper-blind
steps:
  frames:
    uses: frames
  encoder:
    uses: chebnet
    needs: {frames: frames}
    with: {form: paper, latent: 16, epochs: 4000, batch: 16, learning_rate: 1e-4, rate_schedule: constant, beta2: 0.999}
  pool:
    uses: blind-pool
    needs: {frames: frames, encoder: encoder}
  decoder:
    uses: blind-decoder
    needs: {frames: frames, latents: pool}
  diffusion:
    uses: ddpm
    needs: {latents: pool}
  # The paper does not relax. Two rounds turn it on.
  relax:
    uses: relax
    needs: {frames: frames}
    with: {rounds: 0, sweeps: 20, hold_torsions: 0, vibration: 0}
  sample:
    uses: sample
    needs: {frames: frames, decoder: decoder, diffusion: diffusion, relax: relax}
  score:
    uses: score
    needs: {frames: frames, ensemble: sample, encoder: encoder, latents: pool, decoder: decoder}
  report:
    uses: report
    needs: {frames: frames, ensemble: sample, score: score, encoder: encoder, decoder: decoder, diffusion: diffusion}
outputs:
  topology.pdb: sample/topology.pdb
  ensemble.xtc: sample/ensemble.xtc
  model.safetensors: sample/model.safetensors
  metrics.json: score/metrics.json
  report.html: report/report.html
