version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    [copyloopvar, depguard, errorlint, forbidigo, gocritic, intrange, lll, misspell, nilerr, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      mode: restricted
    staticcheck:
      dot-import-whitelist:
        - github.com/gomlx/gomlx/core/graph
        - github.com/ldfpg/ldfpg/internal/testkit
        - github.com/ldfpg/ldfpg/e2e/harness
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: error-strings
        - name: indent-error-flow
        - name: unused-parameter
        - name: redefines-builtin-id
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^records\.(RunWriter\..*|Failures\.Save|Pulses\.Save)$
          msg: only internal/engine/record.go changes the state of a run
    depguard:
      rules:
        # The two stacks of docs/architecture.md. Each rule lists all of the module that its packages may import, and
        # a name stands for the packages below it too. A package that no rule names may import none of the module,
        # so a new one has to be given its place.
        base:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{cli,workers,workflows,activities,md,train,model,cmd,examples,e2e}/**"
            - "!**/internal/{dashboard,engine,stage,schedule,compile,plan,spec,store,userfiles,execstep}/**"
            - "!**/internal/{steps,bench,ensemble,report,metrics,paper,tuned,structure,nn,testkit}/**"
            - "!**/internal/{intake,chemistry,formats,periodic,linalg}/**"
          deny: &upward [{pkg: github.com/ldfpg/ldfpg, desc: imports run down each stack; see docs/architecture.md}]

        # The orchestrator, from the bottom up.
        store:
          list-mode: lax
          files: ["**/internal/{store,userfiles}/**", "!$test", "!**/*test/*.go"]
          deny: *upward
          allow:
            - &store github.com/ldfpg/ldfpg/internal/store
            - &step github.com/ldfpg/ldfpg/step
            - &parallel github.com/ldfpg/ldfpg/internal/parallel
            - &version github.com/ldfpg/ldfpg/internal/version
        spec:
          list-mode: lax
          files: ["**/internal/spec/**", "!$test"]
          deny: *upward
          allow: [*step]
        execstep:
          list-mode: lax
          files: ["**/internal/execstep/**", "!$test"]
          deny: *upward
          allow: [*step, *version, &cadence github.com/ldfpg/ldfpg/internal/cadence]
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: *upward
          allow: [*store, *step]
        compile-and-schedule:
          list-mode: lax
          files: ["**/internal/{compile,schedule}/**", "!$test"]
          deny: *upward
          allow:
            - &plan github.com/ldfpg/ldfpg/internal/plan
            - &spec github.com/ldfpg/ldfpg/internal/spec
            - *store
            - *step
            - *parallel
        # Each of these imports the next, so Go itself refuses an import that leads back up.
        engine-to-stage:
          list-mode: lax
          files: ["**/{internal/engine,workers,workflows,activities,internal/stage}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/ldfpg/ldfpg/workers
            - github.com/ldfpg/ldfpg/workflows
            - github.com/ldfpg/ldfpg/activities
            - github.com/ldfpg/ldfpg/internal/stage
            - &schedule github.com/ldfpg/ldfpg/internal/schedule
            - github.com/ldfpg/ldfpg/internal/compile
            - github.com/ldfpg/ldfpg/internal/userfiles
            - github.com/ldfpg/ldfpg/internal/event
            - github.com/ldfpg/ldfpg/internal/disk
            - github.com/ldfpg/ldfpg/internal/recurring
            - &ranking github.com/ldfpg/ldfpg/internal/ranking
            - github.com/ldfpg/ldfpg/pipelines
            - *plan
            - *spec
            - *store
            - *step
            - *parallel
            - *version
        dashboard:
          list-mode: lax
          files: ["**/internal/dashboard/**", "!$test"]
          deny: *upward
          allow:
            - github.com/ldfpg/ldfpg/internal/dashboard
            - github.com/ldfpg/ldfpg/internal/engine
            - github.com/ldfpg/ldfpg/internal/store/artifacts
            - github.com/ldfpg/ldfpg/internal/store/digest
            - github.com/ldfpg/ldfpg/internal/store/records
            - &web github.com/ldfpg/ldfpg/internal/web
            - *schedule
            - *plan
            - *ranking
            - *step
        cli:
          files: ["**/cli/**", "!$test"]
          deny:
            - {pkg: github.com/ldfpg/ldfpg/workers, desc: &ask a command asks the engine}
            - {pkg: github.com/ldfpg/ldfpg/workflows, desc: *ask}
            - {pkg: github.com/ldfpg/ldfpg/activities, desc: *ask}
            - {pkg: github.com/ldfpg/ldfpg/internal/stage, desc: *ask}
            - {pkg: github.com/ldfpg/ldfpg/internal/compile, desc: *ask}

        # The science, from the bottom up.
        geometry:
          list-mode: lax
          files: ["**/internal/{periodic,linalg}/**", "!$test"]
          deny: *upward
          allow:
            - &geom github.com/ldfpg/ldfpg/internal/geom
            - &device github.com/ldfpg/ldfpg/internal/device
        # Each of these imports the next, too.
        md-to-formats:
          list-mode: lax
          files: ["**/{md,internal/intake,internal/chemistry,internal/formats}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/ldfpg/ldfpg/internal/intake
            - github.com/ldfpg/ldfpg/internal/chemistry
            - github.com/ldfpg/ldfpg/internal/formats
            - github.com/ldfpg/ldfpg/internal/periodic
            - &zarr github.com/ldfpg/ldfpg/zarr
            - *geom
            - *parallel
            - *version
        train:
          list-mode: lax
          files: ["**/train/**", "!$test"]
          deny: *upward
          allow: [*cadence, *device, *version]
        structure:
          list-mode: lax
          files: ["**/internal/structure/**", "!$test"]
          deny: *upward
          allow: [&md github.com/ldfpg/ldfpg/md, &linalg github.com/ldfpg/ldfpg/internal/linalg, *geom, *parallel]
        model:
          list-mode: lax
          files: ["**/{model,internal/nn}/**", "!$test"]
          deny: *upward
          allow:
            - &nn github.com/ldfpg/ldfpg/internal/nn
            - &train github.com/ldfpg/ldfpg/train
            - *md
            - *linalg
            - *geom
            - *zarr
            - *parallel
        # Neither family of models knows of the other.
        families:
          list-mode: lax
          files: ["**/internal/{paper,tuned,ensemble}/**", "!$test"]
          deny: *upward
          allow:
            - &model github.com/ldfpg/ldfpg/model
            - &structure github.com/ldfpg/ldfpg/internal/structure
            - *nn
            - *train
            - *md
            - *linalg
            - *geom
            - *parallel
        scores:
          list-mode: lax
          files: ["**/internal/{report,metrics}/**", "!$test"]
          deny: *upward
          allow:
            - &metrics github.com/ldfpg/ldfpg/internal/metrics
            - *train
            - *md
            - *linalg
            - *geom
            - *parallel
            - *version
            - *ranking
            - *web
        steps:
          list-mode: lax
          files: ["**/internal/{steps,bench}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/ldfpg/ldfpg/internal/report
            - github.com/ldfpg/ldfpg/internal/paper
            - github.com/ldfpg/ldfpg/internal/tuned
            - *step
            - *metrics
            - *model
            - *structure
            - *train
            - *md
            - *linalg
            - *geom
            - *zarr
            - *device
        plugins:
          files: ["**/examples/**"]
          deny: [{pkg: github.com/ldfpg/ldfpg/internal, desc: an example shows what another module can do}]

        # Each outside system stays in the packages that are there for it.
        temporal:
          files: [$all, "!$test", "!**/{workers,embedded,workflows,activities,temporalui}/*.go"]
          deny: [{pkg: go.temporal.io, desc: only the workers and their code know of Temporal}]
        server:
          files: [$all, "!**/workers/embedded/*.go"]
          deny: [{pkg: go.temporal.io/server, desc: it takes minutes to build}]
        yaml:
          files: [$all, "!$test", "!**/internal/spec/*.go"]
          deny: [{pkg: gopkg.in/yaml.v3, desc: only spec knows of YAML}]
        s3:
          files: [$all, "!$test", "!**/internal/{store/s3,store/internal/awstest,testkit}/*.go"]
          deny: [{pkg: github.com/minio, desc: only the store's driver knows of S3}]
        gomlx:
          files:
            - $all
            - "!$test"
            - "!**/{train,model,examples/go-denoiser}/*.go"
            - "!**/internal/{paper,tuned,nn,linalg,device,testkit/nntest}/*.go"
          deny: [{pkg: github.com/gomlx, desc: only the models and what they rest on know of GoMLX}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be broken, and holds the words of a parameter's help.
      - linters: [lll]
        source: '`json:".*doc:".*"`$'
      - linters: [forbidigo]
        path: internal/engine/record\.go|internal/store/|_test\.go
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ldfpg/ldfpg]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
