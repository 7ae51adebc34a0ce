version: "2"
run:
  allow-parallel-runners: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    # A layer imports only from itself and from those before it here. docs/architecture.md has the reasons.
    depguard:
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/result, desc: result is above base}
            - {pkg: cudakit/internal/toolkit, desc: toolkit is above base}
            - {pkg: cudakit/internal/launch, desc: toolkit is above base}
            - {pkg: cudakit/internal/engine, desc: engine is above base}
            - {pkg: cudakit/internal/frontend, desc: frontend is above base}
            - {pkg: cudakit/internal/kernels, desc: frontend is above base}
            - {pkg: cudakit/internal/run, desc: run is above base}
            - {pkg: cudakit/internal/command, desc: command is above base}
            - {pkg: cudakit/internal/cli, desc: cli is above base}
            - {pkg: cudakit/bench, desc: the experiments are above base}
        result:
          files: ["**/internal/result/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/toolkit, desc: toolkit is above result}
            - {pkg: cudakit/internal/launch, desc: toolkit is above result}
            - {pkg: cudakit/internal/engine, desc: engine is above result}
            - {pkg: cudakit/internal/frontend, desc: frontend is above result}
            - {pkg: cudakit/internal/kernels, desc: frontend is above result}
            - {pkg: cudakit/internal/run, desc: run is above result}
            - {pkg: cudakit/internal/command, desc: command is above result}
            - {pkg: cudakit/internal/cli, desc: cli is above result}
            - {pkg: cudakit/bench, desc: the experiments are above result}
        toolkit:
          files: ["**/internal/toolkit/**", "**/internal/launch/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/engine, desc: engine is above toolkit}
            - {pkg: cudakit/internal/frontend, desc: frontend is above toolkit}
            - {pkg: cudakit/internal/kernels, desc: frontend is above toolkit}
            - {pkg: cudakit/internal/run, desc: run is above toolkit}
            - {pkg: cudakit/internal/command, desc: command is above toolkit}
            - {pkg: cudakit/internal/cli, desc: cli is above toolkit}
            - {pkg: cudakit/bench, desc: the experiments are above toolkit}
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/frontend, desc: frontend is above engine}
            - {pkg: cudakit/internal/kernels, desc: frontend is above engine}
            - {pkg: cudakit/internal/run, desc: run is above engine}
            - {pkg: cudakit/internal/command, desc: command is above engine}
            - {pkg: cudakit/internal/cli, desc: cli is above engine}
            - {pkg: cudakit/bench, desc: the experiments are above engine}
        frontend:
          files: ["**/internal/frontend/**", "**/internal/kernels/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/run, desc: run is above frontend}
            - {pkg: cudakit/internal/command, desc: command is above frontend}
            - {pkg: cudakit/internal/cli, desc: cli is above frontend}
        run:
          files: ["**/internal/run/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/command, desc: command is above run}
            - {pkg: cudakit/internal/cli, desc: cli is above run}
        command:
          files: ["**/internal/command/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/cli, desc: cli is above command}
        blind-engine:
          files: ["**/internal/engine/**", "**/internal/frontend/bind/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/toolkit/nvcc, desc: only a frontend knows a language}
            - {pkg: cudakit/internal/toolkit/hostcall, desc: only a frontend knows a language}
            - {pkg: cudakit/internal/toolkit/pyref, desc: only a frontend knows a language}
        testkit:
          files: ["!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: cudakit/internal/testkit, desc: the fakes are for tests}
    misspell:
      # The prose is British and the identifiers follow CUDA's spelling; only typos are wanted.
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    rules:
      # These are about the pointer checks that cgo writes around a call.
      - path: internal/launch/native_
        linters: [gocritic]
        text: "underef|dupSubExpr"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [cudakit]
