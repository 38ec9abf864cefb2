name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Linux, with ruff and mypy
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
        env:
          # PyTorch for Linux brings several gigabytes of CUDA, and one copy is enough.
          PIP_NO_CACHE_DIR: "1"

  macos:
    name: macOS
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[dev,sb3,train]"
      - run: python -m pytest -n 2

  windows:
    name: Windows, the solver, databases and labelling
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      # The fixtures and ordering.txt must keep their bytes.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install -e ".[dev]"
      - run: >-
          python -m pytest tests/db tests/rl_eval/readers tests/solver
          tests/cli/test_data_commands.py tests/cli/test_db_commands.py tests/cli/test_queries.py

  floors:
    name: The lowest versions
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install -e . packaging uv
      - run: python tools/check_floors.py
        env:
          UV_TORCH_BACKEND: cpu
