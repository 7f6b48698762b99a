from functools import partial

import numpy as np
import pytest
from scipy.linalg import eigh

import omiparity as op
from tests.support import blobs

TABLE = "Methods"


def three_views(n, p):
    return {f"view{seed}": blobs(n, p, 5, spread=0.3, seed=seed) for seed in range(3)}


@pytest.mark.parametrize("precomputed", [False, True])
def test_rmkl_lpp(race, precomputed):
    views, params = three_views(600, 2000), {"kernel": "grid"}
    if precomputed:
        tables = (blobs(600, 2000, 5, spread=0.3, seed=seed) for seed in range(15))
        views, params = {str(i): op.Kernel(x @ x.T) for i, x in enumerate(tables)}, {}
    left, right = (np.cov(x) for x in np.random.default_rng(0).normal(size=(2, 600, 1200)))
    peer = "one generalised eigendecomposition"
    fit = race(
        f"`rmkl-lpp`, 600 patients, 15 {'given' if precomputed else 'computed'} kernels, and k",
        partial(op.fit, "py:rmkl-lpp", views, seed=1, **params),
        {peer: partial(eigh, left, right)},
        (peer, 1 / 20),
    )
    assert len(fit.values["weights"]) == (15 if precomputed else 12)  # a grid has an identity


def test_rmkl_lpp_on_3000_patients(race):
    ours = partial(
        op.fit, "py:rmkl-lpp", three_views(3000, 2000), kernel="grid", iter_max=2, seed=1
    )
    assert len(race("`rmkl-lpp`, 3,000 patients, 15 kernels, two rounds", ours).labels) == 3000
