from functools import partial

import pytest

import omiparity as op
from tests.support import blobs

PACKAGES = {"skmeans": "skmeans", "Mclust": "mclust", "som": "kohonen"}


def work(name, n, p, groups, goal, **params):
    shown = ", ".join([f"`{name}`", f"{n:,} × {p:,}", *(f"{k} {v}" for k, v in params.items())])
    row = name, (n, p, groups), params, goal, shown
    return pytest.param(*row, marks=pytest.mark.live_r(PACKAGES[name]), id=shown)


LARGE = [
    work("skmeans", 18_000, 16, 100, 10, k=100, method="pclust"),
    work("skmeans", 2155, 16, 24, 10, k=24),
    work("Mclust", 2155, 16, 24, 5, k=24, modelNames="VVI"),
    work("Mclust", 1000, 6, 4, 2),
    work("Mclust", 300, 1000, 4, 2),
    work("som", 2155, 16, 24, 2),
]
SMALL = [
    work("skmeans", 40, 10, 3, 2, k=3, method="pclust"),
    work("skmeans", 40, 10, 3, 2, k=3),
    work("Mclust", 40, 10, 3, 2, k=3, modelNames="VVI"),
    work("Mclust", 150, 4, 3, 2),
    work("som", 60, 10, 3, 2, xdim=3, ydim=2),
]
FIELDS = ("name", "size", "params", "goal", "shown")


def sides(name, size, params):
    x = blobs(*size, spread=1.0)
    return [partial(op.fit, f"{engine}:{name}", x, seed=1, **params) for engine in ("py", "r")]


@pytest.mark.parametrize(FIELDS, LARGE + SMALL)
def test_speed(race, name, size, params, goal, shown):
    ours, theirs = sides(name, size, params)
    assert len(race(shown, ours, {"R": theirs}, ("R", goal)).labels) == size[0]
