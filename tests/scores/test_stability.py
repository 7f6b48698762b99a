from importlib import import_module
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

import omiparity as op
from omiparity.adapters.method import PythonMethod
from omiparity.adapters.spec import Gives, Spec
from omiparity.core.errors import RefusalError
from tests.support import blobs, in_r


@pytest.mark.live_r("fpc")
@pytest.mark.parametrize("linkage", ["average", "ward.D2"])
def test_jaccard_is_clusterboots_for_the_same_seed(linkage):
    x = blobs(50, 4, spread=0.8)
    r = in_r(
        """function(x, method) fpc::clusterboot(x, B = 15, bootmethod = "subset", subtuning = 40,
             clustermethod = fpc::hclustCBI, k = 5, method = method, scaling = FALSE,
             count = FALSE, seed = 7)$subsetmean""",
        *(x, linkage),
        packages=("fpc",),
    )
    found = op.stability("py:hclust", x, k=5, method=linkage, seed=7, n_subsamples=15)
    np.testing.assert_allclose(found.jaccard_clusterboot, r, rtol=1e-12)


def test_splitting_off_an_outlier_does_not_win():
    x = np.vstack([blobs(60, 2, spread=0) + np.arange(60)[:, None] % 2 * 3, [[9, -2]]])
    outlier = op.stability("py:hclust", x, k=2, method="single", seed=0)
    halves = op.stability("py:hclust", x, k=2, method="ward.D2", seed=0)
    assert outlier.jaccard[2] == 0
    assert outlier.jaccard_clusterboot[2] > 0.6
    assert float(outlier) <= 0.5 < float(halves)


def test_distances_are_computed_once_and_change_nothing(monkeypatch):
    x, calls = blobs(40, 6, spread=0.7), []
    options = {"k": 3, "metric": "manhattan", "seed": 1, "members": np.arange(1.0, 41)}
    module = import_module("omiparity.scores.stability")
    dist = module.dist
    monkeypatch.setattr(module, "dist", lambda *args: calls.append(1) or dist(*args))
    once = op.stability("py:hclust", x, method="average", **options)
    monkeypatch.setattr(module, "_with_distances", lambda method, *given: given)
    afresh = op.stability("py:hclust", x, method="average", **options)
    assert len(calls) == 1
    np.testing.assert_array_equal(once.refits, afresh.refits)


@pytest.mark.parametrize(
    ("method", "options"),
    [("py:pam", {}), ("py:pam", {"stand": True}), ("py:hclust", {"k": "auto", "k_max": 4})],
)
def test_refits_are_plain_fits_of_the_subsamples(method, options):
    x, options = blobs(30, 4, spread=0.7) * [1, 5, 1, 9], {"k": 3} | options
    stream = op.RStream(4)
    for refit in op.stability(method, x, seed=4, n_subsamples=4, **options).refits:
        rows = stream.sample(30, 24) - 1
        np.testing.assert_array_equal(refit[rows] + 1, op.fit(method, x[rows], **options).labels)


def test_silhouette_is_scikit_learns_on_the_labelled_rows():
    x = pd.DataFrame(blobs(20, 3)).add_prefix("s", axis=0)
    labels = pd.Series(np.arange(20) % 3, x.index)[:2:-1]
    expected = metrics.silhouette_samples(x.loc[labels.index], labels)
    for data in (x, op.Distances(pdist(x), x.index)):
        np.testing.assert_allclose(op.silhouette(data, labels)[labels.index], expected)


def test_consensus_pac_and_rand_follow_their_definitions():
    x = pd.DataFrame(blobs(25, 3, spread=0.7)).add_prefix("s", axis=0)
    fit = op.fit("py:hclust", x, k=3)
    found = op.stability("py:hclust", x, k=3, seed=2, fit=fit)
    assert "consensus" not in vars(found)
    held = found.refits >= 0
    assert (held.sum(axis=1) == 20).all()
    shares = [
        np.mean((found.refits[:, a] == found.refits[:, b])[held[:, a] & held[:, b]])
        for a, b in zip(*np.triu_indices(25, 1), strict=True)
    ]
    np.testing.assert_allclose(found.consensus.to_numpy()[np.triu_indices(25, 1)], shares)
    assert found.consensus.index.equals(x.index)
    assert found.pac == pytest.approx(np.mean([0.1 < share <= 0.9 for share in shares]))
    rand = [
        metrics.adjusted_rand_score(fit.labels[row >= 0], row[row >= 0]) for row in found.refits
    ]
    assert found.ari == pytest.approx(np.mean(rand))


def test_features_and_seeds_can_change_instead():
    x = np.random.default_rng(0).normal(size=(40, 5))
    x[:20, 0] += 30
    assert op.stability("py:hclust", x, k=2, seed=0).mean == 1
    assert 0.6 < op.stability("py:hclust", x, k=2, seed=0, over="features").mean < 1
    assert op.stability("py:hclust", x, k=6, seed=0, over="seeds").ari == 1
    again = [op.stability("sklearn:kmeans", x, k=6, seed=0, over="seeds").ari for _ in range(2)]
    assert again[0] == again[1] < 1


def test_a_refit_that_is_refused_scores_zero():
    x, calls = np.repeat([0.0, 9.0], 4), count()

    def every_other_time(problem):
        if next(calls) % 2:
            raise RefusalError("not today")
        return op.Fit(labels=(problem.x[:, 0] > 5) + 1)

    method = PythonMethod(Spec(name="moody", summary="", gives=Gives.LABELS), every_other_time)
    found = op.stability(method, x, seed=0)
    assert (found.mean, found.n_failed) == (0.5, 10)
    assert found.warnings == ("A refit failed: not today",)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 1}, "only one cluster"),
        ({}, "no labels"),
        ({"k": 10}, "None of 20 refits"),
        ({"k": 2, "fraction": 1}, "fraction"),
        ({"k": 2, "over": "sample"}, "Did you mean 'samples'"),
        ({"k": 2, "fit": op.Fit(labels=np.array([1, 2]))}, "not of these 10 rows"),
    ],
)
def test_what_has_no_stability_says_why(options, cause):
    with pytest.raises(op.InputError, match=cause):
        op.stability("py:hclust", blobs(10, 2), seed=0, **options)


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abc")), min_size=1, max_size=30))
def test_rand_and_information_are_scikit_learns(pairs):
    a, b = map(list, zip(*pairs, strict=True))
    found = op.agreement(a, b)
    assert found.ari == pytest.approx(metrics.adjusted_rand_score(a, b), abs=1e-12)
    assert found.nmi == pytest.approx(metrics.normalized_mutual_info_score(a, b), abs=1e-12)


def test_intersection_level_is_the_published_row_purity():
    table = np.array([[1, 33, 0, 0], [15, 15, 4, 19], [49, 65, 31, 0]])
    rows, columns = np.divmod(np.repeat(np.arange(12), table.ravel()), 4)
    found = op.agreement(rows, columns)
    np.testing.assert_array_equal(found.table, table)
    assert (100 * found.intersection["level"]).round(2).tolist() == [97.06, 35.85, 44.83]
    assert found.intersection["partner"].tolist() == [1, 3, 1]


def test_more_refits_than_memory_holds_are_refused():
    with pytest.raises(op.InputError, match="past the limit"):
        op.stability("py:hclust", blobs(30, 2), k=2, n_subsamples=10**10, seed=0)


def test_labelings_are_compared_on_the_rows_they_share():
    a = pd.Series([1, 1, 2, 2, 3], list("vwxyz"))
    found = [op.agreement(a, other) for other in (-a[::-1][1:], a * 0)]
    assert [(one.n, one.ari) for one in found] == [(4, 1), (5, 0)]


@given(st.integers(0, 10**6), st.sampled_from(["single", "average", "centroid", "median"]))
def test_cophenetic_correlation_of_partly_shared_trees_with_inversions(seed, method):
    rng = np.random.default_rng(seed)
    trees, heights = [], []
    for rows in (rng.permutation(20)[:16], rng.permutation(20)[:17]):
        joined = hierarchy.linkage(rng.normal(size=(len(rows), 3)), method)
        nodes, ids = joined[:, :2].astype(int), tuple(f"s{row}" for row in rows)
        merge = np.where(nodes < len(rows), -1 - nodes, nodes - len(rows) + 1)
        trees.append(op.Fit(values={"merge": merge, "height": joined[:, 2]}, ids=ids))
        heights.append(pd.DataFrame(squareform(hierarchy.cophenet(joined)), ids, ids))
    shared = heights[0].index.intersection(heights[1].index)
    expected = np.corrcoef([squareform(one.loc[shared, shared]) for one in heights])[0, 1]
    assert op.cophenetic_correlation(*trees) == pytest.approx(expected, abs=1e-12)


def test_cophenetic_correlation_is_scipys_and_matches_rows_by_identifier():
    x = pd.DataFrame(blobs(30, 3)).add_prefix("s", axis=0)
    first, second = (hierarchy.cophenet(hierarchy.linkage(pdist(x), m)) for m in ("single", "ward"))
    trees = op.fit("py:hclust", x, method="single"), op.fit("py:hclust", x[::-1], method="ward.D2")
    assert op.cophenetic_correlation(*trees) == pytest.approx(np.corrcoef(first, second)[0, 1])
    with pytest.raises(op.InputError, match="not a tree"):
        op.cophenetic_correlation(trees[0], op.Fit())


def test_agreement_names_batches_by_their_dates():
    dates = pd.Series(pd.to_datetime(["2020-01-01", "2020-02-01"] * 2, utc=True).as_unit("ns"))
    assert op.agreement(dates, [1, 2, 1, 2]).intersection.index.tolist() == dates[:2].tolist()
