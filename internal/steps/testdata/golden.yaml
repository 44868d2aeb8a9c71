# The stages of the golden test: every step, and the variants that take other code. The test gives the
# example's files. Trainings are short because rounding errors grow with each step, and sizes that a step
# chooses itself are left at 0, so that a change in its choice shows.
name: golden
steps:
  frames: {uses: frames, with: {stride: 10}}

  encoder: {uses: chebnet, needs: {frames: frames}, with: {train_steps: 3}}
  pool: {uses: regression-pool, needs: {frames: frames, encoder: encoder}}
  decoder: {uses: local-decoder, needs: {frames: frames, latents: pool}, with: {train_steps: 3, batch: 0}}
  states: {uses: states, needs: {latents: pool}, with: {rank: 32}}
  diffusion: {uses: state-denoiser, needs: {latents: pool, states: states}, with: {train_steps: 3}}
  relax: {uses: relax, needs: {frames: frames}}
  sample:
    uses: sample
    needs: {frames: frames, decoder: decoder, diffusion: diffusion, relax: relax}
    with: {samples: 32}
  score:
    uses: score
    needs: {frames: frames, ensemble: sample, encoder: encoder, latents: pool, decoder: decoder}
    with: {variables: {ends: {distance: [1, 20]}}}
  report:
    uses: report
    needs: {frames: frames, ensemble: sample, score: score, encoder: encoder, decoder: decoder, diffusion: diffusion}

  paper_encoder:
    uses: chebnet
    needs: {frames: frames}
    with: {form: paper, train_steps: 3, learning_rate: 1e-4, rate_schedule: constant}

  blind_pool: {uses: blind-pool, needs: {frames: frames, encoder: paper_encoder}}
  blind_decoder:
    uses: blind-decoder
    needs: {frames: frames, latents: blind_pool}
    with: {train_steps: 2, layers: 3, batch: 0}
  blind_attention:
    uses: blind-decoder
    needs: {frames: frames, latents: blind_pool}
    with: {train_steps: 2, layers: 3, attention: global, conditioner: x_ref, output: displacement}
  tuning:
    uses: dihedral-tuning
    needs: {frames: frames, latents: blind_pool, decoder: blind_attention}
    with: {train_steps: 2, fraction: 1, mse_weight: 1}
  ddpm: {uses: ddpm, needs: {latents: blind_pool}, with: {train_steps: 3, batch: 0, timesteps: 10, snapshots: 2}}
  ddpm_dropout:
    uses: ddpm
    needs: {latents: blind_pool}
    with: {train_steps: 3, network: mlp_v3, width: 32, schedule: cosine, normalise: scalar}
  ddpm_image: {uses: ddpm, needs: {latents: blind_pool}, with: {train_steps: 2, batch: 16, network: conv2d}}
  blind_sample:
    uses: sample
    needs: {frames: frames, decoder: blind_attention, diffusion: ddpm}
    with: {samples: 16}

  residue_pool: {uses: residue-pool, needs: {frames: frames, encoder: paper_encoder}}
  residue_decoder:
    uses: residue-decoder
    needs: {frames: frames, latents: residue_pool}
    with: {train_steps: 2, layers: 3, attention: residue}

  sequential_pool: {uses: sequential-pool, needs: {frames: frames, encoder: paper_encoder}}
  backbone: {uses: backbone-decoder, needs: {frames: frames, latents: sequential_pool}, with: {train_steps: 2}}
  side_chains:
    uses: side-chain-decoder
    needs: {frames: frames, latents: sequential_pool, backbone: backbone}
    with: {train_steps: 2, layers: 3}
  backbone_ddpm:
    uses: ddpm
    needs: {latents: sequential_pool}
    with: {train_steps: 2, part: backbone, network: mlp, width: 32, timesteps: 10}
  side_ddpm:
    uses: ddpm
    needs: {latents: sequential_pool}
    with: {train_steps: 2, part: side_chain, width: 32, timesteps: 10}
  sequential_sample:
    uses: sample
    needs: {frames: frames, decoder: side_chains, diffusion: backbone_ddpm, side_diffusion: side_ddpm}
    with: {samples: 16}

  command:
    uses: exec
    with:
      command: [sh, -c, 'echo "$LDFPG_PARAM_COUNT $LDFPG_PARAM_TEXT $LDFPG_PARAM_LIST" > "$LDFPG_OUT/params.txt"']
      params: {count: 7, text: "007", list: [1, two]}
