# paper-sequential with one diffusion model for both parts, which keeps their correlation.
name: paper-sequential-joint
extends: paper-sequential
steps:
  diffusion:
    with: {part: all}
  side_diffusion: null
  sample:
    needs: {side_diffusion: null}
  report:
    needs: {side_diffusion: null}
