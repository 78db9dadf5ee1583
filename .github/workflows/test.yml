name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes git-crypt git-lfs nats-server openssh-server strace
          # Some tests make namespaces, which Ubuntu denies to ordinary users.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: brew install git-crypt git-lfs nats-server
      - run: go build ./cmd/cabecao-node
      - if: runner.os != 'Windows'
        run: go test -timeout 40m ./...
      - if: runner.os == 'Windows'
        run: .ci/portable-packages | xargs go test -timeout 40m
