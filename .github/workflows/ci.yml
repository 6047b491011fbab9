name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: [lint, docs]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: make ${{ matrix.target }}

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - name: Install MiniSat  # the runner image has Chromium, OpenSSL and a C compiler
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends minisat
      - name: Install R and irace
        uses: mamba-org/setup-micromamba@v3
        with:
          environment-name: r
          create-args: -c conda-forge r-irace=4.4
          init-shell: none
      # Only Rscript goes on the PATH, because the environment has its own compilers.
      - run: sudo ln -s "$MAMBA_ROOT_PREFIX/envs/r/bin/Rscript" /usr/local/bin/Rscript
      - run: make test
      - run: make test-slow
