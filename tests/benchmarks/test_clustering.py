from functools import partial

import pytest

import omiparity as op
from tests.support import blobs

pytestmark = pytest.mark.live_r


def engines(name, x, third_party=None, **params):
    peers = {"R": partial(op.fit, f"r:{name}", x, **params)}
    if third_party:
        shown = {"scipy": "SciPy", "sklearn": "scikit-learn"}[third_party]
        peers[shown] = partial(op.fit, f"{third_party}:{name}", x, **params)
    return partial(op.fit, f"py:{name}", x, **params), peers


@pytest.mark.parametrize(
    ("n", "p", "metric", "goal"),
    [
        (600, 5000, "euclidean", ("SciPy", 3)),
        (600, 5000, "pearson", ("R", 2)),
        (6000, 16, "euclidean", ("R", 2)),
        (40, 10, "euclidean", ("R", 2)),
    ],
)
def test_hclust(race, n, p, metric, goal):
    sides = engines("hclust", blobs(n, p, 5, spread=0.2), "scipy", k=5, metric=metric)
    assert race(f"`dist` + `hclust`, {n:,} × {p:,}, {metric}", *sides, goal).labels.max() == 5


@pytest.mark.parametrize(
    ("n", "p", "k", "nstart", "spread", "goal"),
    [
        (600, 5000, 5, 10, 1.0, ("scikit-learn", 2)),
        (18_000, 16, 100, 1, 1.0, ("R", 5)),
        (2000, 200, 8, 5, 0.3, ("R", 2)),
        (40, 10, 3, 1, 1.0, ("R", 2)),
    ],
)
def test_kmeans(race, n, p, k, nstart, spread, goal):
    sides = engines("kmeans", blobs(n, p, k, spread=spread), "sklearn", k=k, nstart=nstart, seed=1)
    assert (
        race(f"`kmeans`, {n:,} × {p:,}, k {k}, {nstart} start(s)", *sides, goal).labels.max() == k
    )
