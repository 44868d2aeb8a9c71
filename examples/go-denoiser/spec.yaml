# go run . demo --recipe spec.yaml
extends: tuned
steps:
  states: null
  diffusion:
    uses: mlp-denoiser
    needs: {latents: pool, states: null}
