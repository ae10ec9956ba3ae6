version: 2

builds:
  - main: ./cmd/seatrial
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/seatrial/seatrial/internal/cli.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

before:
  hooks: [scripts/completions bin/completions]

archives:
  - files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - docs
      - {src: bin/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Seatrial authors
    homepage: https://github.com/seatrial/seatrial
    license: Apache-2.0
    section: devel
    description: |-
      Test real programs from the outside
      A test is a YAML file: feed the program, then check its database and output.
      Each test gets a private, sealed environment, with no Docker and no root.
    # Not recommended, as installing either also starts a server.
    suggests: [postgresql, mosquitto]
    recommends: [git]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/seatrial/copyright}
      - {src: CHANGELOG.md, dst: /usr/share/doc/seatrial/CHANGELOG.md}
      - {src: docs, dst: /usr/share/doc/seatrial/docs, type: tree}
      - {src: bin/completions/seatrial.bash, dst: /usr/share/bash-completion/completions/seatrial}
      - {src: bin/completions/seatrial.zsh, dst: /usr/share/zsh/vendor-completions/_seatrial}
      - {src: bin/completions/seatrial.fish, dst: /usr/share/fish/vendor_completions.d/seatrial.fish}

# The notes are in CHANGELOG.md, not in the commits.
changelog:
  disable: true
