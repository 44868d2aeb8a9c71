version: "3"

env:
  GOTOOLCHAIN: go1.27.3
  GOEXPERIMENT: simd

vars:
  TOOLS: "{{.ROOT_DIR}}/.tools/env/bin"
  LONG: go test ./e2e/bench -run '^$' -benchtime 1x -timeout 3h -v -bench
  MODEL_PACKAGES: ./train ./model ./internal/nn ./internal/paper ./internal/tuned ./internal/linalg

tasks:
  build:
    desc: Build bin/ldfpg
    cmds:
      - go build -o bin/ldfpg ./cmd/ldfpg

  release:
    desc: Build the archives for TARGETS, with their checksums, into dist. VERSION replaces git's name for the commit
    cmds:
      - VERSION="{{.VERSION}}" .ci/release {{.TARGETS | default "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"}}

  demo:
    desc: Fit the embedded example
    cmds:
      - go run ./cmd/ldfpg demo

  tools:
    desc: Install the linters and the programs that tests run against
    run: once
    cmds:
      - .ci/install

  test:
    desc: Run the tests that need only Go
    cmds:
      - go test ./...

  test:interop:
    desc: Run the tests against other programs and real services
    deps: [tools]
    cmds:
      - LDFPG_PYTHON="{{.TOOLS}}/python" LDFPG_SERVICES="{{.TOOLS}}" LDFPG_CHROMIUM="${LDFPG_CHROMIUM:-chromium}" go test -count=1 -timeout 20m -run '^TestInterop' ./...

  test:faults:
    desc: Train through kills, rolling restarts, pauses of Temporal, store errors, a full disk and a gc at work
    deps: [tools]
    cmds:
      - LDFPG_SERVICES="{{.TOOLS}}" {{.LONG}} Faults

  test:systems:
    desc: Fit a solvated complex, a capped peptide and a receptor with no options. Needs LDFPG_SHARED
    deps: [tools]
    cmds:
      - LDFPG_PYTHON="{{.TOOLS}}/python" {{.LONG}} OtherSystems

  test:paper:
    desc: Run the paper's recipes and scans with short trainings. Needs LDFPG_SHARED
    cmds:
      - "{{.LONG}} 'PaperRecipes|PaperScans'"

  test:install:
    desc: Run the demo outside the checkout, from this machine's archive and from go install of the last commit
    cmds:
      - "{{.LONG}} Install"

  test:builds:
    desc: Test the model packages without SIMD, and without AVX-512 if the CPU has it, and compile them with XLA
    cmds:
      - GOEXPERIMENT=nosimd go test -short {{.MODEL_PACKAGES}}
      - if grep -qsw avx512f /proc/cpuinfo; then GODEBUG=cpu.avx512f=off go test -count=1 {{.MODEL_PACKAGES}} ./internal/steps; fi
      - go vet -tags xla ./internal/device {{.MODEL_PACKAGES}}
      - go test -tags xla ./internal/device

  test:gpu:
    desc: The whole GPU check, on DEVICE (cuda, or xla). With LDFPG_SHARED and LDFPG_PYTHON, it ends with the timings beside PyTorch
    env: {LDFPG_TEST_DEVICE: '{{.DEVICE | default "cuda"}}', GOFLAGS: '{{if eq .DEVICE "xla"}}-tags=xla{{end}}'}
    cmds:
      - go test -count=1 -timeout 1h {{.MODEL_PACKAGES}} ./e2e/...
      - "{{.LONG}} Steps"

  lint:
    desc: Run every linter
    deps: [tools]
    cmds:
      - go vet ./...
      - .tools/bin/golangci-lint run ./...
      - go mod tidy -diff
      - cd examples/go-denoiser && go vet ./... && ../../.tools/bin/golangci-lint run ./... && go mod tidy -diff
      - '"{{.TOOLS}}/ruff" check .'
      - '"{{.TOOLS}}/ruff" format --check .'
      - '"{{.TOOLS}}/mypy"'
      - '"{{.TOOLS}}/shellcheck" .ci/run .ci/install .ci/release e2e/testdata/make-stored.sh examples/slurm/ldfpg.sbatch'
      - PATH="{{.TOOLS}}:$PATH" npm run --silent lint

  libraries:
    desc: Copy the pages' libraries and their licences from npm, at the versions in package.json
    deps: [tools]
    cmds:
      - cp node_modules/d3/dist/d3.min.js node_modules/@observablehq/plot/dist/plot.umd.min.js internal/web/third_party
      - cp node_modules/d3/LICENSE internal/web/third_party/d3.LICENSE
      - cp node_modules/@observablehq/plot/LICENSE internal/web/third_party/plot.LICENSE
      - cp node_modules/@dagrejs/dagre/dist/dagre.min.js internal/dashboard/static/third_party
      - cp node_modules/@dagrejs/dagre/LICENSE internal/dashboard/static/third_party/dagre.LICENSE
      - cp node_modules/3dmol/build/3Dmol-min.js internal/report/third_party
      - cp node_modules/3dmol/LICENSE internal/report/third_party/3Dmol.LICENSE

  fuzz:
    desc: Fuzz each file parser for TIME (5m)
    cmds:
      - for target in $(go test -list '^Fuzz' ./internal/formats | grep '^Fuzz'); do go test -run '^$' -fuzz "^$target\$" -fuzzminimizetime 1s -fuzztime {{.TIME | default "5m"}} ./internal/formats || exit; done

  bench:
    desc: Remake every figure of docs/performance.md, in about two hours
    cmds:
      - for: ["bench:fit", "bench:steps", "bench:scale", "bench:grid", "bench:early-stopping", "bench:recovery", "test:faults", "bench:reading"]
        task: "{{.ITEM}}"

  bench:fit:
    desc: Time and judge the tuned and quick recipes beside PyTorch. Needs LDFPG_SHARED, and an LDFPG_PYTHON with the baseline's packages
    cmds:
      - "{{.LONG}} 'BenchmarkFit|Untuned'"

  bench:scale:
    desc: Measure ten times the frames, five times the atoms and a million samples. Needs LDFPG_SHARED
    cmds:
      - "{{.LONG}} 'Scale|ManySamples'"

  bench:steps:
    desc: Time the paper's models beside PyTorch Geometric. Needs the same
    cmds:
      - "{{.LONG}} Steps"

  bench:reading:
    desc: Time XTC beside MDTraj, and prepare 2 GB of it. Needs LDFPG_SHARED
    deps: [tools]
    cmds:
      - LDFPG_PYTHON="{{.TOOLS}}/python" go test ./md -run '^$' -bench 'XTC|Prepare' -benchtime 1x

  bench:grid:
    desc: Time 200 commands beside the DVC that LDFPG_DVC names, and 10,000 through a kill
    cmds:
      - "{{.LONG}} Grid"

  bench:early-stopping:
    desc: Compare early stopping with the full grid, on 27 denoisers
    cmds:
      - "{{.LONG}} EarlyStopping"

  bench:recovery:
    desc: Measure what checkpoints cost, and how soon a killed fit trains again
    cmds:
      - "{{.LONG}} Recovery"

  tables:
    desc: Remake the paper's Tables 1 and 2 on the example
    cmds:
      - "{{.LONG}} PaperTables"
