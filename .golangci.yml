version: "2"
linters:
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports point one way: cli, modes, runner, step, env, services and stand-ins, spec, the rest.
    # Each rule names who may import a layer, so a new package starts at the bottom.
    depguard:
      rules:
        cli:
          files: ["**/internal/**", "!$test", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/cli, desc: "only main calls the commands"}
        modes:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,regress,stress,faults,cluster,shard,inspect,up,capture}/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/regress, desc: &modes "only cli and other modes use a mode"}
            - {pkg: github.com/seatrial/seatrial/internal/stress, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/faults, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/cluster, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/shard, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/inspect, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/up, desc: *modes}
            - {pkg: github.com/seatrial/seatrial/internal/capture, desc: *modes}
        runner:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,regress,stress,faults,cluster,shard,inspect,up,capture,runner}/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/runner, desc: "the runner is above steps; hand a function down"}
        step:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,regress,stress,faults,cluster,shard,inspect,up,capture,runner,step}/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/step, desc: "steps are above environments; hand a function down"}
        env:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,regress,stress,faults,cluster,shard,inspect,up,capture,runner,step,env}/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/env, desc: "environments are above services and taps"}
        services:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,regress,stress,faults,cluster,shard,inspect,up,capture,runner,runs,step,oracle,env,service,tap}/**"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/service, desc: &services "services and stand-ins are above the sandbox, the spec and the data"}
            - {pkg: github.com/seatrial/seatrial/internal/tap/stub, desc: *services}
            - {pkg: github.com/seatrial/seatrial/internal/tap/recording, desc: *services}
            - {pkg: github.com/seatrial/seatrial/internal/tap/inject, desc: *services}
            - {pkg: github.com/seatrial/seatrial/internal/tap/importer, desc: *services}
        spec:
          files: ["**/internal/{bus,sandbox,dataset,sink,tap/message}/**", "**/internal/tap/*.go", "!$test"]
          deny:
            - {pkg: github.com/seatrial/seatrial/internal/spec, desc: "the spec is above what it describes"}
        data:
          files: ["**/internal/{table,record,feed,dedalus,minimal}/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: &data "these are pure data, with no processes and no network"}
            - {pkg: net$, desc: *data}
            - {pkg: net/http, desc: *data}
            - {pkg: github.com/seatrial/seatrial/internal/sandbox, desc: *data}
            - {pkg: github.com/seatrial/seatrial/internal/spec, desc: *data}
            - {pkg: github.com/seatrial/seatrial/internal/tap, desc: *data}
    errorlint:
      comparison: false # system calls and readers return their errors bare
    misspell:
      ignore-rules: [mosquitto]
    revive:
      rules:
        - name: context-as-argument
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
