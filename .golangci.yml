version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      mode: restricted
    staticcheck:
      dot-import-whitelist:
        - github.com/gomlx/gomlx/core/graph
        - github.com/ldfpg/ldfpg/internal/testkit
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: error-strings
        - name: indent-error-flow
        - name: unused-parameter
        - name: redefines-builtin-id
    depguard:
      rules:
        # The two stacks of docs/architecture.md. Each rule lists all of the module that its packages may import.
        # A package that no rule names may import none of it, so a new one has to be given its place.
        base:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{cli,workers,embedded,workflows,activities,md,train}/*.go"
            - "!**/internal/{plan,spec,store,userfiles,execstep,dashboard,steps,bench,report,metrics,model,linalg,testkit}/*.go"
            - "!**/{cmd/ldfpg,examples/go-step,examples/go-step/gyration,testkit/browser}/*.go"
          deny: &upward [{pkg: github.com/ldfpg/ldfpg, desc: imports run down each stack; see docs/architecture.md}]
        storage:
          list-mode: lax
          files: ["**/internal/{spec,store,execstep}/*.go", "!$test"]
          deny: *upward
          allow: [&step github.com/ldfpg/ldfpg/step, &parallel github.com/ldfpg/ldfpg/internal/parallel]
        # Each of these imports the next, so Go itself refuses an import that leads back up.
        orchestrator:
          list-mode: lax
          files: ["**/{workers,embedded,workflows,activities,internal/plan}/*.go", "!$test"]
          deny: *upward
          allow:
            - github.com/ldfpg/ldfpg/workers/embedded
            - github.com/ldfpg/ldfpg/workflows
            - github.com/ldfpg/ldfpg/activities
            - &plan github.com/ldfpg/ldfpg/internal/plan
            - github.com/ldfpg/ldfpg/internal/sweep
            - github.com/ldfpg/ldfpg/internal/spec
            - &store github.com/ldfpg/ldfpg/internal/store
            - &version github.com/ldfpg/ldfpg/internal/version
            - *step
            - *parallel
        userfiles:
          list-mode: lax
          files: ["**/internal/userfiles/*.go", "!$test"]
          deny: *upward
          allow: [*store, *step]
        dashboard:
          list-mode: lax
          files: ["**/internal/dashboard/*.go", "!$test"]
          deny: *upward
          allow: [*plan, *store, *step, &web github.com/ldfpg/ldfpg/internal/web]
        molecules:
          list-mode: lax
          files: ["**/{md,internal/linalg}/*.go", "!$test"]
          deny: *upward
          allow:
            - &linalg github.com/ldfpg/ldfpg/internal/linalg
            - &geom github.com/ldfpg/ldfpg/internal/geom
            - &zarr github.com/ldfpg/ldfpg/zarr
            - &device github.com/ldfpg/ldfpg/internal/device
            - *parallel
        models:
          list-mode: lax
          files: ["**/{train,internal/model}/*.go", "!$test"]
          deny: *upward
          allow: [&train github.com/ldfpg/ldfpg/train, &md github.com/ldfpg/ldfpg/md, *linalg, *geom, *zarr, *device, *parallel]
        scores:
          list-mode: lax
          files: ["**/internal/{report,metrics,bench}/*.go", "!$test"]
          deny: *upward
          allow:
            [&metrics github.com/ldfpg/ldfpg/internal/metrics, &model github.com/ldfpg/ldfpg/internal/model,
             *train, *md, *linalg, *geom, *zarr, *device, *parallel, *version, *web]
        steps:
          list-mode: lax
          files: ["**/internal/steps/*.go", "!$test"]
          deny: *upward
          allow: [*step, github.com/ldfpg/ldfpg/internal/report, *metrics, *model, *train, *md, *linalg, *geom, *zarr, *device, *parallel]
        plugins:
          files: ["**/examples/go-step/*.go", "**/examples/go-step/gyration/*.go"]
          deny: [{pkg: github.com/ldfpg/ldfpg/internal, desc: an example shows what another module can do}]

        # Each outside system stays in the packages that are there for it.
        temporal:
          files: [$all, "!$test", "!**/{workers,embedded,workflows,activities,temporalui}/*.go"]
          deny: [{pkg: go.temporal.io, desc: only the workers and their code know of Temporal}]
        server:
          files: [$all, "!**/workers/embedded/*.go"]
          deny: [{pkg: go.temporal.io/server, desc: it takes minutes to build}]
        yaml:
          files: [$all, "!$test", "!**/internal/{spec,plan}/*.go"]
          deny: [{pkg: gopkg.in/yaml.v3, desc: only spec and plan know of YAML}]
        s3:
          files: [$all, "!$test", "!**/internal/{store,testkit}/*.go"]
          deny: [{pkg: github.com/minio, desc: only the store knows of S3}]
        gomlx:
          files: [$all, "!$test", "!**/{train,internal/model,internal/linalg,internal/device}/*.go"]
          deny: [{pkg: github.com/gomlx, desc: only the models and what they rest on know of GoMLX}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ldfpg/ldfpg]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
