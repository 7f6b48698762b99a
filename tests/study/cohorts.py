"""Small cohorts and study files for tests."""

import numpy as np
import pandas as pd

from tests.support import blobs

QUICK_SCORES = "[scores]\nn_resamples = 200\nn_subsamples = 3\n"
COHORT = """
[[datasets]]
name = "cohort"
views = { rna = "rna.csv", protein = "protein.csv" }
survival = "survival.csv"
clinical = "clinical.csv"
classes = "classes.csv"
"""


def write_cohort(folder, n=45):
    """Three groups that both views show, and that differ in survival and in grade."""
    ids = pd.Index([f"p{row:03}" for row in range(n)], name="id")
    group = np.arange(n) % 3
    rng = np.random.default_rng(0)
    tables = {
        "rna": pd.DataFrame(blobs(n, 8, spread=4)).add_prefix("g"),
        "protein": pd.DataFrame(blobs(n, 5, spread=4, seed=1)).add_prefix("a"),
        "survival": pd.DataFrame({"time": rng.uniform(1, 2, n) * 4.0**group, "event": 1}),
        "clinical": pd.DataFrame({"grade": np.array(["low", "mid", "high"])[group]}),
        "classes": pd.DataFrame({"class": np.array(["a", "b", "c"])[group]}),
    }
    for name, table in tables.items():
        table.set_axis(ids).to_csv(folder / f"{name}.csv")


def write_study(folder, methods, top="", datasets=COHORT, scores=QUICK_SCORES):
    if not (folder / "rna.csv").exists():
        write_cohort(folder)
    path = folder / "study.toml"
    path.write_text("\n".join([top, scores, datasets, methods]), encoding="utf-8")
    return path


def stored(out):
    """Each stored task's file, and when it was written."""
    return {path.name: path.stat().st_mtime_ns for path in (out / "tasks").glob("*.json")}


def scores_text(out):
    """scores.csv without the columns that measure the machine."""
    return (
        pd.read_csv(out / "scores.csv", dtype=str).drop(columns=["seconds", "peak_bytes"]).to_csv()
    )
