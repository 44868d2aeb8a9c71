# Your ldfpg need not have this step. Its author serves it, with the same Temporal and store:
#   go run ./examples/go-step worker --queue compactness-lab
#   ldfpg demo --recipe examples/own-worker/spec.yaml
extends: tuned
steps:
  compactness:
    uses: gyration
    version: 1
    queue: compactness-lab
    needs: {ensemble: sample}
    with: {atom: CA}
outputs:
  compactness.json: compactness/metrics.json
