name: parity

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  # omiparity is on no package index. Set this variable in your repository's settings to where it
  # is kept, with a commit: git+https://HOST/OWNER/omiparity@COMMIT
  OMIPARITY_SOURCE: ${{ vars.OMIPARITY_SOURCE }}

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
      - name: Install the port, and omiparity without what a replay does not need
        run: |
          pip install --no-deps "omiparity @ ${OMIPARITY_SOURCE:?Set this repository variable}"
          pip install click cloudpickle numpy pandas platformdirs psutil pydantic rich scipy threadpoolctl
          pip install -e ".[test]"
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
          key: r-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('pyproject.toml') }}
      - run: pip install "omiparity @ ${OMIPARITY_SOURCE:?Set this repository variable}" -e ".[test]"
      - run: omiparity r install --no-cran
      - run: pytest --parity=live
