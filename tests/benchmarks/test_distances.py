from functools import partial

import numpy as np
import pytest

import omiparity as op
from tests.support import blobs


def run(race, work, name, x, **params):
    ours, theirs = (partial(op.fit, f"{engine}:{name}", x, **params) for engine in ("py", "r"))
    return race(work, ours, {"R": theirs}, ("R", 2))


@pytest.mark.live_r
@pytest.mark.parametrize(("n", "p"), [(40, 10), (600, 5000), (6000, 16)])
def test_dist(race, n, p):
    fit = run(race, f"`dist`, {n:,} × {p:,}", "dist", blobs(n, p))
    assert len(fit.values["distances"]) == n * (n - 1) // 2


@pytest.mark.live_r("cluster")
@pytest.mark.parametrize("n", [40, 6000])
def test_silhouette(race, n):
    distances = op.Distances(op.fit("py:dist", blobs(n, 16, 5)).values["distances"])
    fit = run(race, f"`silhouette`, {n:,} rows", "silhouette", distances, y=np.arange(n) % 5)
    assert fit.values["avg_width"] > 0.5


@pytest.mark.live_r("cluster")
@pytest.mark.parametrize(("n", "p", "k"), [(40, 10, 3), (600, 5000, 5), (2155, 16, 24)])
def test_pam(race, n, p, k):
    fit = run(race, f"`pam`, {n:,} × {p:,}, k {k}", "pam", blobs(n, p, k, spread=0.5), k=k)
    assert fit.labels.max() == k


@pytest.mark.live_r("spatstat.geom")
@pytest.mark.parametrize(("n", "p"), [(40, 2), (500_000, 2), (600, 2000), (18_000, 16)])
def test_nndist(race, n, p):
    assert len(run(race, f"`nndist`, {n:,} × {p:,}", "nndist", blobs(n, p)).values["nndist"]) == n


@pytest.mark.live_r("MKmisc")
@pytest.mark.parametrize(
    ("n", "p", "method"),
    [
        (40, 10, "pearson"),
        (600, 5000, "pearson"),
        (200, 500, "spearman"),
        (100, 200, "kendall"),
        (600, 5000, "cosine"),
    ],
)
def test_cordist(race, n, p, method):
    fit = run(race, f"`corDist` {method}, {n:,} × {p:,}", "corDist", blobs(n, p), method=method)
    assert np.isfinite(fit.values["distances"]).all()


@pytest.mark.live_r("pdfCluster")
@pytest.mark.parametrize(("n", "p"), [(40, 2), (2000, 1), (1000, 3), (40, 10), (300, 10)])
def test_pdfcluster(race, n, p):
    fit = run(race, f"`pdfCluster`, {n:,} × {p:,}", "pdfCluster", blobs(n, p))
    assert len(fit.labels) == n
