import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.linalg import eigh

import omiparity as op
from tests.support import blobs


def three_views(n, p):
    return {f"view{seed}": blobs(n, p, 5, spread=0.3, seed=seed) for seed in range(3)}


def race_r(race, name, n, p, goal, **params):
    views = three_views(n, p)
    ours, r = (partial(op.fit, f"{e}:{name}", views, seed=1, **params) for e in ("py", "r"))
    fit = race(f"`{name}`, {n:,} patients, 3 × {p:,} features", ours, {"R": r}, ("R", goal))
    assert len(fit.labels) == n


@pytest.mark.live_r("SNFtool")
@pytest.mark.parametrize(
    ("name", "n", "p", "goal"),
    [("snf", 600, 2000, 5), ("snf", 100, 200, 2), ("spectral", 600, 2000, 2)],
)
def test_networks(race, name, n, p, goal):
    race_r(race, name, n, p, goal)


@pytest.mark.live_r("PMA", "cluster")
@pytest.mark.parametrize(("n", "p", "goal"), [(600, 2000, 5), (100, 200, 2)])
def test_mcca(race, n, p, goal):
    race_r(race, "mcca", n, p, goal, dims=10)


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
    assert len(fit.values["weights"]) == 15


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in KiB on Linux")
def test_rmkl_lpp_fits_3000_patients_in_4_gb(benchmark):
    code = """
import resource, numpy as np, omiparity as op
rng = np.random.default_rng(0)
views = {v: rng.normal(size=(3000, 2000)) + np.arange(3000)[:, None] % 5 / 5 for v in "abc"}
assert len(op.fit("py:rmkl-lpp", views, kernel="grid", seed=1, iter_max=2).labels) == 3000
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    run = partial(subprocess.check_output, [sys.executable, "-c", code])
    benchmark.extra_info["peak_bytes"] = peak = 1024 * int(benchmark.pedantic(run, rounds=1))
    assert peak < 4e9
