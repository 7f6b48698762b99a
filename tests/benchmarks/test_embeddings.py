from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import omiparity as op
from tests.support import blobs

pytestmark = pytest.mark.live_r("MASS", "nnet", "kernlab")


def engines(name, x, sklearn=True, r_only=None, **params):
    own = params | (r_only or {})
    peers = {"R": partial(op.fit, f"r:{name}", x, **own)}
    if sklearn:
        peers["scikit-learn"] = partial(op.fit, f"sklearn:{name}", x, **params)
    return partial(op.fit, f"py:{name}", x, **own), peers


@pytest.mark.parametrize(
    ("n", "p", "size", "goal"), [(600, 200, 5, 3), (5000, 20, 10, 2), (150, 4, 2, 2)]
)
def test_nnet(race, n, p, size, goal):
    y = np.where(np.arange(n) % 2, "yes", "no")
    params = {"y": y, "size": size, "decay": 0.1, "maxit": 100, "seed": 1}
    sides = engines("nnet", blobs(n, p, 2, spread=0.1), r_only={"MaxNWts": 2000}, **params)
    fit = race(f"`nnet`, {n:,} × {p:,}, size {size}", *sides, ("R", goal))
    assert fit.values["fitted_values"].shape == (n, 1)


@pytest.mark.parametrize(
    ("n", "p", "dims", "goal"),
    [(600, 5000, 5, 3), (2000, 50, 5, 2), (600, 50, None, 2), (40, 10, 2, 2)],
)
def test_kpca(race, n, p, dims, goal):
    sides = engines("kpca", blobs(n, p, 5, spread=1), sigma=0.25 / p, dims=dims)
    work = f"`kpca`, {n:,} × {p:,}, {dims or 'default'} dimensions"
    assert len(race(work, *sides, ("R", goal)).embedding) == n


@pytest.mark.parametrize(("n", "p"), [(600, 5000), (20_000, 200), (40, 10)])
def test_prcomp(race, n, p):
    sides = engines("prcomp", blobs(n, p, 5, spread=0.5))
    assert race(f"`prcomp`, {n:,} × {p:,}", *sides, ("R", 2)).embedding.shape == (n, min(n, p))


@pytest.mark.parametrize("name", ["isoMDS", "cmdscale"])
@pytest.mark.parametrize("n", [600, 1500, 40])
def test_scaling(race, name, n):
    distances = op.Distances(pdist(blobs(n, 50, 5, spread=1)))
    sides = engines(name, distances, sklearn=name == "cmdscale" or n < 100)
    assert race(f"`{name}`, {n:,} rows", *sides, ("R", 2)).embedding.shape == (n, 2)


@pytest.mark.parametrize(("n", "p"), [(600, 500), (3000, 16), (60, 10)])
def test_kkmeans(race, n, p):
    sides = engines("kkmeans", blobs(n, p, 2, spread=1), sklearn=False, k=2, seed=1)
    assert race(f"`kkmeans`, {n:,} × {p:,}, k 2", *sides, ("R", 2)).labels.max() == 2
