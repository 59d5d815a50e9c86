# All of .ci/run but the cluster tests, which need a machine of their own.
name: Check

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    defaults:
      run:
        # A login shell, which has micromamba's environment.
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: lint
          create-args: -c conda-forge actionlint=1.7 cargo-deny=0.19 python=3.12 pip
      - run: pip install -r tests/cluster/requirements.txt
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/lint

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # Debian 12, for the versions of the stores that .ci/run tests against.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install -y --no-install-recommends curl openssl prometheus victoria-metrics
      - run: cargo test --locked
      - run: cargo test --locked --test cli -- --ignored
