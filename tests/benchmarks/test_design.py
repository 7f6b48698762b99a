"""The rows that the design sets goals for, and options that the grid of shapes leaves out."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import omiparity as op
from tests.benchmarks.engines import reference_of, third_parties
from tests.support import blobs

TABLE = "Methods"
TWICE_R = ("R", 2)


def row(name, n, p, goal=TWICE_R, *, spread=1.0, given="", **params):
    shown = [f"`{name}`", f"{n:,} × {p:,}{given and ' '}{given}"]
    shown += [f"{key} {value}" for key, value in params.items() if key not in ("y", "MaxNWts")]
    work = ", ".join(shown)
    return pytest.param(work, name, (n, p, spread, given), params, goal, id=work)


def classes(n):
    return np.where(np.arange(n) % 2, "yes", "no")


ROWS = [
    row("hclust", 600, 5000, ("SciPy", 3), spread=0.2, k=5),
    row("kmeans", 600, 5000, ("scikit-learn", 2), k=5, nstart=10),
    row("kmeans", 18_000, 16, ("R", 5), k=100),
    row("skmeans", 18_000, 16, ("R", 10), k=100, method="pclust"),
    row("skmeans", 2155, 16, ("R", 10), k=24),
    row("Mclust", 2155, 16, ("R", 5), k=24, modelNames="VVI"),
    row("nnet", 600, 200, ("R", 3), spread=0.1, y=classes(600), size=5, decay=0.1, MaxNWts=2000),
    row("kpca", 600, 5000, ("R", 3), sigma=5e-5, dims=5),
    row("prcomp", 600, 5000, spread=0.5),
    row("isoMDS", 600, 50, given="as distances"),
    row("som", 2155, 16),
    row("snf", 600, 2000, ("R", 5), spread=0.3, given="in 3 views"),
    row("mcca", 600, 2000, ("R", 5), spread=0.3, given="in 3 views", dims=10),
    row("nemo", 600, 2000, ("R", 10), spread=0.3, given="in 3 views"),
    row("consensus", 300, 2000, ("R", 10), spread=0.3),
    row("consensus", 200, 500, ("R", 10), spread=0.3, algorithm="pam", reps=20),
    row("consensus", 200, 500, ("R", 10), spread=0.3, algorithm="km", reps=20),
    row("hclust", 300, 5000, k=5, metric="pearson"),
    row("hclust", 300, 5000, k=5, metric="canberra"),
    row("hclust", 300, 5000, k=5, given="with gaps"),
    row("kmeans", 2000, 200, spread=0.3, k=8, nstart=5),
    row("kmeans", 40, 4, k=3, nstart=100),
    row("pam", 2155, 16, spread=0.5, k=24),
    row("Mclust", 150, 4),
    row("nnet", 150, 4, spread=0.1, y=classes(150), size=2, maxit=1000),
    row("kpca", 600, 50, sigma=0.005),
    row("prcomp", 20_000, 200, spread=0.5),
    row("cmdscale", 1500, 50, given="as distances"),
    row("cmdscale", 1500, 2000, given="as distances"),
    row("nndist", 500_000, 2, spread=3),
    row("corDist", 100, 500, method="spearman"),
    row("corDist", 50, 200, method="kendall"),
    row("corDist", 600, 5000, method="cosine"),
]


def data(n, p, spread, given, k):
    if given == "in 3 views":
        return {f"view{seed}": blobs(n, p, k, spread=spread, seed=seed) for seed in range(3)}
    x = blobs(n, p, k, spread=spread)
    if given == "with gaps":
        x.flat[::101] = np.nan
    return op.Distances(pdist(x)) if given == "as distances" else x


@pytest.mark.parametrize(("work", "name", "shape", "params", "goal"), ROWS)
def test_method(race, work, name, shape, params, goal):
    groups = 2 if name == "nnet" else 24 if name == "som" else params.get("k", 5)
    x, params = data(*shape, groups), {"seed": 1, **params}
    peers = {"R": partial(op.fit, reference_of(name), x, **params)}
    if shape[-1] != "with gaps" and params.get("method") not in ("spearman", "kendall"):
        peers |= third_parties(name, x, params)
    ours = partial(op.fit, f"py:{name}", x, **params)
    assert race(work, ours, peers, goal).fields()
