import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from omiparity.datasets import read_matrix

SIZES = [(80, 500), (600, 20_000), (20_000, 600), (6000, 20_000)]
# A process of its own, because its peak size also counts the parser's buffers.
GROWTH = """
import sys, threading, time
import pandas, psutil
from omiparity.datasets import read_matrix
read = {"ours": read_matrix, "pandas": lambda path: pandas.read_csv(path, index_col=0)}[sys.argv[1]]
process = psutil.Process()
warm = peak = process.memory_info().rss
reader = threading.Thread(target=read, args=[sys.argv[2]])
reader.start()
while reader.is_alive():
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.002)
print(peak - warm)
"""


@pytest.fixture(scope="module", params=SIZES, ids=str)
def matrix(request, tmp_path_factory):
    """A file of doubles with 17 digits, and its shape. Its rows repeat after fifty."""
    n, p = request.param
    values = np.random.default_rng(0).normal(size=(50, p)).tolist()
    rows = [",".join(f"{value:.17g}" for value in row) for row in values]
    path = tmp_path_factory.mktemp("readers") / "matrix.csv"
    with path.open("w") as file:
        file.write(",".join(["id", *(f"g{j}" for j in range(p))]) + "\n")
        file.writelines(f"s{i},{rows[i % 50]}\n" for i in range(n))
    yield path, n, p
    path.unlink()


def test_read_matrix(race, matrix):
    path, n, p = matrix
    peers = {"pandas": partial(pd.read_csv, path, index_col=0)}
    work = f"Read a {n:,} × {p:,} CSV"
    assert race(work, partial(read_matrix, path), peers, ("pandas", 1)).shape == (n, p)


def test_peak_memory(matrix, capsys):
    path, n, p = matrix
    if n * p < 10**6:
        pytest.skip("too small to measure")
    copies = {
        side: int(subprocess.check_output([sys.executable, "-c", GROWTH, side, path])) / (8 * n * p)
        for side in ("ours", "pandas")
    }
    with capsys.disabled():
        shown = ", ".join(f"{side} {size:.2f}×" for side, size in copies.items())
        print(f"\nPeak memory over the matrix's, {n:,} × {p:,}: {shown}")
    assert copies["ours"] <= 3
