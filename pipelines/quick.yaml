# tuned with less training and a shorter sampler: for a first look, and for scans of what comes after the model.
name: quick
extends: tuned
steps:
  encoder:
    with: {train_steps: 500}
  pool:
    with: {frames: 1000}
  decoder:
    with: {train_steps: 250}
  states:
    with: {rank: 128}
  diffusion:
    with: {width: 32, batch: 32, train_steps: 800, sampler_steps: 12}
