from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from tests.scores.cohorts import cohort, one_death_time
from tests.support import blobs, call_r

B = 100_000


def scaled(function, factor):
    """A peer too slow to run in full, with R's own seconds multiplied up."""

    def run():
        answer = function()
        return replace(answer, seconds=answer.seconds * factor)

    return run


@pytest.mark.live_r("survival", "coin")
@pytest.mark.parametrize(("n", "k", "goal"), [(600, 5, 4), (80, 3, 2)])
def test_logrank(race, n, k, goal):
    data = cohort([n // k] * k)
    in_r = partial(call_r, packages=("survival", "coin"))
    loop = "function(t, e, g) for (i in 1:200) survival::survdiff(survival::Surv(t, e) ~ sample(g))"
    coin = """function(t, e, g, B) coin::pvalue(coin::logrank_test(survival::Surv(t, e) ~ factor(g),
                distribution = coin::approximate(nresample = B)))[1]"""
    peers = {
        "survdiff loop, scaled from 200": scaled(partial(in_r, loop, *data), B / 200),
        "coin": partial(in_r, coin, *data, B),
    }
    ours = partial(op.logrank, *data, seed=0, n_resamples=B)
    work = f"10⁵ log-rank permutations, {len(data[0])} patients, {k} groups"
    assert race(work, ours, peers, ("coin", goal)).n_resamples == B


@pytest.mark.live_r
@pytest.mark.parametrize(("n", "k", "levels"), [(600, 5, 4), (80, 5, 4), (80, 2, 2)])
def test_chi_squared(race, n, k, levels):
    labels, values = np.arange(n) % k, np.random.default_rng(0).integers(0, levels, n)
    r = "function(x, g, B) chisq.test(x, g, simulate.p.value = TRUE, B = B)$p.value"
    ours = partial(op.enrichment, {"v": pd.Categorical(values)}, labels, seed=0, n_resamples=B)
    peers = {"R": partial(call_r, r, values, labels, B)}
    table = race(f"10⁵ χ² resamples, {k} × {levels} table of {n}", ours, peers, ("R", 2))
    assert table.loc["v", "pvalue"] == pytest.approx(peers["R"]().value, abs=0.01)


@pytest.mark.live_r("coin")
@pytest.mark.parametrize(("n", "k"), [(600, 5), (80, 3)])
def test_kruskal_wallis(race, n, k):
    labels, values = np.arange(n) % k, np.random.default_rng(0).normal(size=n)
    r = """function(x, g, B) coin::pvalue(coin::kruskal_test(x ~ factor(g),
             distribution = coin::approximate(nresample = B)))[1]"""
    ours = partial(op.enrichment, {"v": values}, labels, seed=0, n_resamples=B)
    peers = {"coin": partial(call_r, r, values, labels, B, packages=("coin",))}
    table = race(f"10⁵ Kruskal–Wallis permutations, {n} patients", ours, peers, ("coin", 2))
    assert table.loc["v", "pvalue"] == pytest.approx(peers["coin"]().value, abs=0.01)


@pytest.mark.live_r("fpc")
@pytest.mark.parametrize(("n", "p", "goal"), [(600, 2000, 100), (80, 200, 2)])
def test_stability(race, n, p, goal):
    x = blobs(n, p, 5, spread=0.2)
    r = """function(x) fpc::clusterboot(x, B = 10, bootmethod = "subset", count = FALSE, seed = 1,
             subtuning = 0.8 * nrow(x), clustermethod = fpc::hclustCBI, k = 5, method = "complete",
             scaling = FALSE)$subsetmean"""
    ours = partial(op.stability, "py:hclust", x, k=5, seed=1, n_subsamples=10)
    peers = {"R": partial(call_r, r, x, packages=("fpc",))}
    assert race(f"10 subsamples of `hclust`, {n} × {p:,}", ours, peers, ("R", goal)).n_failed == 0


def test_tail(within):
    data, exact = one_death_time(600, 300, 200, 138)
    test = within(
        "A log-rank p-value near 1e-10, 600 patients", partial(op.logrank, *data, seed=0), 5
    )
    assert exact / 2 < test.pvalue < 2 * exact
