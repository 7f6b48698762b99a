import gzip
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from omiparity.datasets import read_clinical, read_matrix, read_survival

TABLE = "Reading"
WRITERS = {
    "17 digits": repr,
    "4 decimals": "{:.4f}".format,
    "counts": lambda value: str(int(value**2)),
    "a tenth NA": lambda value: "NA" if value < 1.6 else f"{value:.4f}",
}
SIZES = {"20 × 10": (20, 10), "2,000 × 80": (2000, 80), "20,000 × 80": (20_000, 80)}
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


def write_text(path, n, p, numbers="4 decimals", sep=","):
    """Its rows repeat after a thousand, or after a million values."""
    values = np.random.default_rng(0).gamma(2, 3, size=(min(n, 1000, 10**6 // p), p)).tolist()
    rows = [sep.join(map(WRITERS[numbers], row)) for row in values]
    opener = partial(gzip.open, compresslevel=1) if path.suffix == ".gz" else open
    with opener(path, "wt") as file:
        file.write(sep.join(["id", *(f"g{j}" for j in range(p))]) + "\n")
        file.writelines(f"s{i}{sep}{rows[i % len(rows)]}\n" for i in range(n))


@pytest.mark.parametrize(
    ("n", "p", "numbers"),
    [
        (80, 500, "17 digits"),
        (60, 20_000, "17 digits"),
        (600, 20_000, "17 digits"),
        *((20_000, 600, numbers) for numbers in WRITERS),
        (200_000, 12, "4 decimals"),
    ],
)
def test_csv(race, tmp_path, n, p, numbers):
    path, is_large, sizes = tmp_path / "matrix.csv", n * p > 10**7, {}
    write_text(path, n, p, numbers)
    if is_large:
        for name, side in {"peak_bytes": "ours", "peer_bytes": "pandas"}.items():
            sizes[name] = int(subprocess.check_output([sys.executable, "-c", GROWTH, side, path]))
        assert sizes["peak_bytes"] <= 3 * 8 * n * p
    peers = {"pandas": partial(pd.read_csv, path, index_col=0)}
    work, goal = f"A {n:,} × {p:,} CSV, {numbers}", ("pandas", 2 if is_large else 1)
    found = race(work, partial(read_matrix, path), peers, goal, memory=not is_large, **sizes)
    assert found.shape == (n, p)
    path.unlink()


def written(path, n, p):
    """Write a matrix in the format of `path`, and give its library's own call to read it."""
    if ".tsv" in path.suffixes:
        write_text(path, n, p, sep="\t")
        return partial(pd.read_csv, path, sep="\t", index_col=0)
    names = (pd.Index([f"{a}{i}" for i in range(m)], object) for a, m in (("g", n), ("s", p)))
    frame = pd.DataFrame(np.random.default_rng(0).gamma(2, 3, (n, p)).round(4), *names)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
        return partial(pd.read_parquet, path)
    if path.suffix == ".xlsx":
        frame.to_excel(path)
        return partial(pd.read_excel, path, index_col=0, engine="calamine")
    if path.suffix == ".h5ad":
        import anndata

        data = anndata.AnnData(frame.to_numpy())
        data.obs.index, data.var.index = frame.index, frame.columns
        data.write_h5ad(path)
        return partial(anndata.read_h5ad, path)
    if path.suffix == ".mat":
        from scipy.io import loadmat, savemat

        savemat(path, {"x": frame.to_numpy(), "genes": frame.index.to_numpy()})
        return partial(loadmat, path, spmatrix=False)
    import rdata

    rdata.write_rds(path, frame)
    return partial(rdata.read_rds, path)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("suffix", ["tsv", "tsv.gz", "parquet", "xlsx", "h5ad", "mat", "rds"])
def test_formats(race, tmp_path, suffix, size):
    path = tmp_path / f"matrix.{suffix}"
    # Writing a workbook is slow.
    n, p = SIZES[size][0], 10 if suffix == "xlsx" else SIZES[size][1]
    peers = {"library": written(path, n, p)}
    work, table = f".{suffix}{', 10 columns' * (suffix == 'xlsx')}", "Formats, beside their library"
    assert race(work, partial(read_matrix, path), peers, table=table, column=size).shape == (n, p)


@pytest.mark.parametrize(("n", "p"), [(40, 6), (600, 20), (6000, 20), (600, 500)])
@pytest.mark.parametrize("read", [read_survival, read_clinical])
def test_patients(race, tmp_path, read, n, p):
    rng, path = np.random.default_rng(0), tmp_path / "patients.csv"
    columns = {"time": rng.integers(1, 4000, n), "status": rng.choice(["Alive", "Dead"], n)}
    for j in range(p - 2):
        stages = rng.choice(["Stage I", "Stage II", "[Not Available]"], n)
        columns[f"v{j}"] = stages if j % 2 else rng.normal(60, 10, n).round(1)
    pd.DataFrame(columns, [f"TCGA-AB-{i:04}" for i in range(n)]).to_csv(path)
    peers = {"pandas": partial(pd.read_csv, path, index_col=0)}
    place = {"table": "Tables of patients, beside pandas", "column": f"{n:,} × {p}"}
    found = race(f"`{read.__name__}`", partial(read, path), peers, ("pandas", 0.2), **place)
    assert len(found) == n
