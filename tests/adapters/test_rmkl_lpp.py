"""The authors' solver is not available, so the method is held to its mathematics."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.neighbors import kneighbors_graph

import omiparity as op
from omiparity.adapters.numerics.nearest import nearest
from tests.support import blobs


def fit(x, **params):
    return op.fit("py:rmkl-lpp", x, **{"seed": 1} | params)


def planted(seed=0, noise_views=0, shift=1.0):
    """Four groups of 30. Each of two views tells only two pairs of them apart."""
    rng, groups = np.random.default_rng(seed), np.arange(120) % 4
    views = {
        name: rng.normal(size=(120, 50)) + shift * side[:, None]
        for name, side in (("a", groups % 2), ("b", groups // 2))
    }
    return views | {f"noise{i}": rng.normal(size=(120, 50)) for i in range(noise_views)}, groups


def normalised(kernel):
    centring = np.eye(len(kernel)) - 1 / len(kernel)
    centred = centring @ kernel @ centring
    return centred / np.sqrt(np.outer(centred.diagonal(), centred.diagonal()))


def graph_of(gaps, neighbours=9):
    """The Laplacian and the degree matrix."""
    near = kneighbors_graph(np.maximum(gaps, 0), neighbours, metric="precomputed").toarray()
    links = np.maximum(near, near.T)
    return np.diag(links.sum(axis=1)) - links, np.diag(links.sum(axis=1))


def gaps_in(kernel):
    return np.add.outer(kernel.diagonal(), kernel.diagonal()) - 2 * kernel


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), count=st.integers(1, 4), linear=st.booleans())
def test_the_objective_never_rises_and_the_constraints_hold(seed, count, linear):
    tables = [blobs(50, 4 + i, spread=0.7, seed=seed + i) for i in range(count)]
    kernels = [x @ x.T if linear else rbf_kernel(x, gamma=0.1) for x in tables]
    found = fit({str(i): op.Kernel(one) for i, one in enumerate(kernels)}, k=3)
    y, weights, course = found.embedding, found.values["weights"], found.values["objective"]
    assert (np.diff(course) < 1e-12).all()
    assert weights.min() >= 0
    assert_allclose(weights.sum(), 1)

    kernels = np.array([normalised(one) for one in kernels])
    projected = np.tensordot(weights, kernels, 1) @ found.values["coefficients"]
    assert_allclose(y, projected, atol=1e-9 * np.abs(y).max())


def test_the_weights_are_as_good_as_a_search_of_the_simplex():
    views, _ = planted(noise_views=1)
    kernels = np.array([normalised(rbf_kernel(x, gamma=1 / (2 * 50**2))) for x in views.values()])
    axes = eigh(*graph_of(gaps_in(kernels.mean(axis=0))))[1][:, 1:4]
    axes -= axes.mean(axis=0)
    penalty = 0.35 * np.sqrt(120)

    def objective(weights):
        kernel = np.tensordot(weights, kernels, 1)
        a = np.linalg.solve(kernel + penalty * np.eye(120), axes)
        cost = np.square(axes - kernel @ a).sum() + penalty * np.trace(a.T @ kernel @ a)
        return cost / np.square(axes).sum()

    found = fit(views, k=4, tol=1e-9, iter_max=500).values
    assert_allclose(found["objective"][-1], objective(found["weights"]), rtol=1e-6)
    points = np.random.default_rng(0).dirichlet(np.full(3, 0.5), 200)
    assert found["objective"][-1] <= min(map(objective, points)) + 1e-7


def test_one_linear_kernel_without_a_ridge_gives_lpp():
    x = blobs(80, 7, spread=0.6)
    laplacian, degrees = graph_of(cdist(x, x))
    centred = x - np.average(x, axis=0, weights=degrees.diagonal())
    lpp = centred @ eigh(centred.T @ laplacian @ centred, centred.T @ degrees @ centred)[1][:, :3]
    y = fit(x, kernel="linear", normalise=False, k=3, ridge=1e-9).embedding
    lpp -= lpp.mean(axis=0)
    cosines = (y * lpp).sum(axis=0) / np.linalg.norm(y, axis=0) / np.linalg.norm(lpp, axis=0)
    assert_allclose(np.abs(cosines), 1, atol=1e-12)


def test_at_full_rank_and_without_a_ridge_the_axes_are_the_graphs_eigenmap():
    views, _ = planted(noise_views=3)
    kernels = [normalised(rbf_kernel(x, gamma=1 / (2 * 50**2))) for x in views.values()]
    eigenmap = eigh(*graph_of(gaps_in(np.mean(kernels, axis=0))))[1][:, 1:4]
    found = fit(views, k=4, ridge=1e-9)
    assert found.values["rank"] == 119
    assert subspace_angles(found.embedding, eigenmap - eigenmap.mean(axis=0)).max() < 1e-6


def test_noise_gets_little_weight_and_each_useful_view_keeps_some():
    views, groups = planted(noise_views=3)
    found = fit(views, k=4)
    assert found.values["weights"][2:].sum() < 0.3
    assert found.values["weights"][:2].min() > 0.3
    assert adjusted_rand_score(groups, found.labels) > 0.95


@pytest.mark.parametrize("kernel", ["rbf", "grid"])
def test_unlogged_counts_get_a_kernel_that_fits_them(kernel):
    views, groups = planted()
    counts = {name: 1e4 + 1e3 * x for name, x in views.items()}
    found = fit(counts, k=4, kernel=kernel)
    assert adjusted_rand_score(groups, found.labels) > 0.9
    assert "View 'a' is too spread out" in found.warnings[0]


def test_a_given_identity_is_left_out_unless_some_sample_has_nothing_else():
    kernel = op.Kernel(X @ X.T)
    identity = pd.DataFrame(np.eye(24), X.index, X.index)
    found = fit({"a": kernel, "b": op.Kernel(identity)}, k=3)
    assert list(found.values["kernels"]) == ["a"]
    assert "'b' was left out" in found.warnings[0]
    assert_array_equal(found.embedding, fit(kernel, k=3).embedding)
    with pytest.raises(ValueError, match="'b' is the identity"):
        fit({"a": X[:20], "b": op.Kernel(identity)}, k=3)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "grid"])
def test_clusters_that_no_single_view_shows(kernel):
    views, groups = planted()
    found = fit(views, kernel=kernel)
    assert adjusted_rand_score(groups, found.labels) > 0.95
    assert len(found.values["weights"]) == (6 if kernel == "grid" else 2)  # without identities
    for view in views.values():
        assert adjusted_rand_score(groups, fit(view, kernel=kernel, k=4).labels) < 0.55


def test_k_has_the_best_silhouette_and_gives_the_same_fit_alone():
    views, _ = planted(shift=0.6)
    found = fit(views)
    assert_array_equal(found.values["k_tried"], range(2, 16))
    best = silhouette_score(found.embedding, found.labels)
    assert_allclose(found.values["k_silhouette"].max(), best)
    for k in ("auto", found.values["k"]):
        assert_array_equal(fit(views, k=k).labels, found.labels)


@pytest.mark.parametrize(
    ("params", "function"),
    [
        ({}, lambda x: rbf_kernel(x, gamma=1 / (2 * 50**2))),
        ({"kernel": "polynomial"}, lambda x: polynomial_kernel(x, degree=3, gamma=1, coef0=0)),
    ],
)
def test_features_and_their_precomputed_kernels_agree(params, function):
    views, _ = planted()
    expected = fit(views, k=4, **params).embedding
    both = {name: op.Kernel(function(x)) for name, x in views.items()}
    assert_allclose(fit(both, k=4).embedding, expected, atol=1e-6)
    assert_allclose(fit(both | {"a": views["a"]}, k=4, **params).embedding, expected, atol=1e-6)


def test_patients_who_lack_views_are_clustered_and_resampled():
    groups, ids = np.arange(90) % 3, [f"p{i}" for i in range(90)]
    a, b = (pd.DataFrame(blobs(90, 30, spread=1, seed=seed), ids) for seed in (1, 2))
    views = {"a": a[15:], "b": b[:75][::-1]}
    found = fit(views, k=3)
    assert not found.warnings
    assert adjusted_rand_score(groups, pd.Series(found.labels, found.ids)[ids]) == 1
    stable = op.stability("py:rmkl-lpp", views, k=3, seed=1, n_subsamples=3, dims=2)
    assert stable.refits.shape == (3, 90)
    assert stable.mean > 0.9
    assert len(op.fit("py:snf", views, k=3).ids) == 60


def test_an_indefinite_kernel_is_lifted_by_its_lowest_eigenvalue():
    kernel = np.tanh(np.cov(blobs(40, 5)))
    lowest = np.linalg.eigvalsh(kernel)[0]
    found = fit(op.Kernel(kernel), k=3)
    assert f"{-lowest:.3g} was added" in found.warnings[0]
    lifted = fit(op.Kernel(kernel - lowest * np.eye(40)), k=3)
    assert not any("added" in one for one in lifted.warnings)
    assert_allclose(found.values["objective"], lifted.values["objective"], atol=1e-9)


def test_ties_among_neighbours_go_to_the_earlier_sample():
    gaps = np.random.default_rng(0).integers(0, 3, (20, 20)).astype(float)
    expected = np.sort(np.argsort(gaps, axis=1, kind="stable")[:, :7])
    assert_array_equal(np.nonzero(nearest(gaps, 7))[1].reshape(20, 7), expected)


X = pd.DataFrame(blobs(24, 3), [f"p{i}" for i in range(24)])


@pytest.mark.parametrize(
    ("x", "params", "message"),
    [
        ({"a": X[:12], "b": X[12:]}, {}, "views a, b have no sample in common"),
        ({"a": X[:12], "b": op.Kernel(X[12:] @ X[12:].T)}, {}, "no sample in common"),
        ({"a": X.to_numpy(), "b": op.Kernel(np.eye(20))}, {}, "a has 24, b has 20"),
        (X, {"neighbours": 24}, "neighbours must be below the number of samples, 24"),
        ({"a": X, "b": X[:20] * np.nan}, {}, "missing .* p0 of view 'b'"),
        ({"a": X, "b": X * 0}, {}, "view 'b' does not tell any two samples apart"),
        ({"a": X}, {"gamma": 1e6}, "view 'a' is the identity.* lower gamma"),
        ({"a": X}, {"gamma": 1e12, "kernel": "grid"}, "view 'a' is the identity"),
        (op.Kernel(X @ X.T), {"gamma": 1}, "kernels already"),
        (X, {"degree": 2}, "no parameter 'degree'"),
    ],
)
def test_messages_name_the_cause(x, params, message):
    with pytest.raises(ValueError, match=message):
        fit(x, **params)


@pytest.mark.exhaustive
@pytest.mark.parametrize("noise_views", [0, 1, 3])
def test_noise_views_do_no_harm(noise_views):
    """Prints a row of the table in docs/multiomic.md."""
    rows = []
    for seed in range(30):
        views, groups = planted(seed, noise_views)
        learnt, equal = fit(views), fit(views, iter_max=0)
        agreements = [adjusted_rand_score(groups, one.labels) for one in (learnt, equal)]
        rows.append([*agreements, learnt.values["weights"][2:].sum()])
    learnt, equal, weight = np.mean(rows, axis=0)
    print(f"\n| {noise_views} | {learnt:.2f} | {equal:.2f} | {weight:.2f} |")
    assert equal > 0.85
    assert learnt > equal - 0.05
    assert weight <= 0.5 * noise_views / (2 + noise_views)
