# goreleaser release --snapshot --clean leaves the archives and packages in dist/.
version: 2
project_name: cabecao-node

before:
  hooks:
    - sh deploy/generate.sh go run ./cmd/cabecao-node

builds:
  - main: ./cmd/cabecao-node
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X cabecao-node/node.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/*.md
      - {src: deploy/generated/*, dst: share, strip_parent: true}

nfpms:
  - package_name: cabecao-node
    description: Keep a Cabeção brain the same on all your machines, undos included
    maintainer: The cabecao-node authors
    license: MIT
    section: utils
    formats: [deb, rpm]
    bindir: /usr/bin
    overrides:
      deb:
        dependencies: ["git (>= 1:2.39)"]
      rpm:
        dependencies: ["git-core >= 2.39"]
    contents:
      - {src: deploy/generated/cabecao-node.1.gz, dst: /usr/share/man/man1/cabecao-node.1.gz}
      - {src: deploy/generated/cabecao-node.bash, dst: /usr/share/bash-completion/completions/cabecao-node}
      - {src: deploy/generated/cabecao-node.fish, dst: /usr/share/fish/vendor_completions.d/cabecao-node.fish}
      - {src: deploy/generated/cabecao-node.zsh, dst: /usr/share/zsh/vendor-completions/_cabecao-node, packager: deb}
      - {src: deploy/generated/cabecao-node.zsh, dst: /usr/share/zsh/site-functions/_cabecao-node, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/cabecao-node/copyright}
      - {src: docs/*.md, dst: /usr/share/doc/cabecao-node/}

# Nothing is uploaded: the project names no place to publish to.
release:
  disable: true
