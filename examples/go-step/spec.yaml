# go run ./examples/go-step demo --recipe examples/go-step/spec.yaml
extends: tuned
steps:
  compactness:
    uses: gyration
    needs: {ensemble: sample}
outputs:
  compactness.json: compactness/metrics.json
