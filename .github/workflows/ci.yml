name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    name: ${{ matrix.steps }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: rust:1.95-bookworm
      # AMD's compiler and MPI need more than Docker's 64 MB.
      options: --shm-size 2g
    strategy:
      fail-fast: false
      matrix:
        steps:
          - lints tests systems
          # `matrix` compiles the kernels that the steps before it recorded, so it shares their jobs.
          - card examples matrix
          - features numpy matrix
          - rocm5 current
          - package compatibility
    steps:
      - uses: actions/checkout@v4
        with:
          # `compatibility` builds the last release from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install pip and Rust's components
        run: |
          apt-get update -q
          apt-get install -qy --no-install-recommends python3-pip
          rustup component add clippy rustfmt
          rustup target add x86_64-pc-windows-gnu x86_64-apple-darwin
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.steps }}
