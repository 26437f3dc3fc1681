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
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.11", "3.12"]
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with:
          python-version: ${{ matrix.python }}
      - run: make test lint demo
      - run: .venv/bin/pytest e2e/package_index

  clients:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4.4.0
        with:
          node-version: "20"
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus
      - name: Allow the network namespace that cuts the clients off
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make e2e-offline

  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4.2.2
        with:
          fetch-depth: 0 # The upgrade test builds an earlier release from the history.
      - uses: actions/setup-python@v5.6.0
        with:
          python-version: "3.12"
      - uses: azure/setup-helm@v4.3.0
        with:
          version: v4.2.0
      - uses: helm/kind-action@v1.12.0
        with:
          install_only: true
          version: v0.30.0
          kubectl_version: v1.34.3
      - run: make e2e
