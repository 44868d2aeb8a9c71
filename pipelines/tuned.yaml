# The default recipe: LD-FPG's three phases, in minutes on a CPU. The steps' defaults are its settings.
name: tuned
steps:
  frames:
    uses: frames
  encoder:
    uses: chebnet
    needs: {frames: frames}
  pool:
    uses: regression-pool
    needs: {frames: frames, encoder: encoder}
  # The pooling is closed-form, so the decoder and the denoiser train side by side.
  decoder:
    uses: local-decoder
    needs: {frames: frames, latents: pool}
  states:
    uses: states
    needs: {latents: pool}
  diffusion:
    uses: state-denoiser
    needs: {latents: pool, states: states}
  relax:
    uses: relax
    needs: {frames: frames}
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
