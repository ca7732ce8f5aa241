name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: ${{ matrix.session }}, ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", session: tests_oldest }
          - { os: ubuntu-latest, python: "3.14", session: tests }
          - { os: ubuntu-latest, python: "3.13", session: wheels }
          - { os: windows-latest, python: "3.13", session: tests }
          - { os: macos-latest, python: "3.13", session: tests }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y pandoc
      - run: python -m pip install nox uv
      - run: nox -s ${{ matrix.session }}

  starter:
    name: starter study, ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install .
      - run: rlreport new my-study
      - run: rlreport report --strict
        working-directory: my-study
      - run: rlreport verify
        working-directory: my-study
