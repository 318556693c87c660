name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Tests and rig
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read # check out the sources
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust and micromamba
        run: |
          rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
      - name: Run everything
        run: sudo env "PATH=$PATH:$RUNNER_TEMP/mamba/bin" "RUSTUP_HOME=$HOME/.rustup" bash .ci/run --installs

  portable:
    name: Builds without the sandbox
    strategy:
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read # check out the sources
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Compile the examples
        shell: bash
        run: |
          rustup toolchain install 1.95 --profile minimal && rustup default 1.95
          cd examples && cargo run --locked -- compile --no-emit --offline
