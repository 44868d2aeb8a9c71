# plan.json is the plan of format 1 that a run of this spec stored, and keys.json has the keys of its stages.
steps:
  data:
    uses: exec
    with: {command: ["true"], files: [], params: {}, checkpoint_seconds: 5}
  train:
    uses: exec
    needs: {data: data}
    with: {command: [sh, bin/train.sh], files: [bin/train.sh], params: {note: "<é>", none: [], size: 1e3}}
  theirs: {uses: gyration, version: 2, queue: lab, needs: {ensemble: data}, with: {atom: CA}}
  bare: {uses: gyration, queue: lab}
  empty: {uses: gyration, version: 3, queue: lab, with: {atoms: []}}
sweep:
  - {grid: {train.params.rate: [0.5, 2]}, objective: train.loss, early_stopping: {step: train, rungs: 2}}
