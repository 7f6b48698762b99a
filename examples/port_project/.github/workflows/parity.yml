name: parity

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  recorded:
    name: Against R's recorded answers
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -e ".[test]"
      - run: pytest --parity=replay

  live:
    name: Against live R
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/omiparity
          key: r-${{ runner.os }}-${{ hashFiles('pyproject.toml') }}
      - run: pip install -e ".[test]"
      - run: omiparity r install --no-cran
      - run: pytest --parity=live
