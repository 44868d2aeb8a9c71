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
    # The two stacks of docs/architecture.md. Within each, Go itself refuses an import that leads back up.
    depguard:
      rules:
        science:
          files: ["**/md/*.go", "**/zarr/*.go", "**/train/*.go", "**/internal/{geom,linalg,device,model,metrics,report}/*.go"]
          deny:
            - {pkg: go.temporal.io, desc: the science knows nothing of Temporal}
            - {pkg: gopkg.in/yaml.v3, desc: the science knows nothing of YAML}
            - {pkg: github.com/minio, desc: the science knows nothing of S3}
            - {pkg: github.com/ldfpg/ldfpg/step, desc: only internal/steps implements steps}
            - {pkg: github.com/ldfpg/ldfpg/internal/store, desc: the science reads and writes folders}
        steps:
          files: ["**/internal/steps/*.go"]
          deny:
            - {pkg: go.temporal.io, desc: built-in steps use the public API alone}
            - {pkg: github.com/ldfpg/ldfpg/activities, desc: built-in steps use the public API alone}
            - {pkg: github.com/ldfpg/ldfpg/internal/store, desc: built-in steps use the public API alone}
            - {pkg: github.com/ldfpg/ldfpg/internal/plan, desc: built-in steps use the public API alone}
            - {pkg: github.com/ldfpg/ldfpg/internal/spec, desc: built-in steps use the public API alone}
        orchestrator:
          files: ["**/step/*.go", "**/workers/**.go", "**/workflows/*.go", "**/activities/*.go", "**/internal/{plan,sweep,spec,store}/*.go"]
          deny:
            - {pkg: github.com/gomlx, desc: the orchestrator knows nothing of models}
            - {pkg: github.com/ldfpg/ldfpg/md, desc: the orchestrator knows nothing of proteins}
            - {pkg: github.com/ldfpg/ldfpg/train, desc: the orchestrator knows nothing of models}
            - {pkg: github.com/ldfpg/ldfpg/internal/steps, desc: the stacks meet only in cli}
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
