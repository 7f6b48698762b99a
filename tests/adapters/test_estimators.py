import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin, clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import omiparity as op
from omiparity.adapters.registry import all_methods
from tests.support import blobs

X = blobs(45, 6, spread=4)
GROUPS = np.arange(45) % 3


def test_a_clusterer_is_cloned_and_gets_k_and_the_seed():
    given = KMeans(n_init=1)
    fit = op.fit(given, X, k=7, seed=4)
    expected = KMeans(7, n_init=1, random_state=4).fit(X)
    assert_array_equal(fit.labels, expected.labels_ + 1)
    assert_array_equal(fit.predict(X[:4]), fit.labels[:4])
    assert fit.values["inertia"] == pytest.approx(expected.inertia_)
    assert not hasattr(given, "labels_")


@pytest.mark.parametrize("state", [0, 2**32 - 5])
def test_an_estimators_own_random_state_holds_until_a_seed_is_given(state):
    given = KMeans(7, n_init=1, random_state=state)
    assert_array_equal(op.fit(given, X).labels - 1, clone(given).fit_predict(X))
    assert_array_equal(op.fit(given, X, seed=4).labels, op.fit(KMeans(7), X, seed=4).labels)


def test_k_and_dims_find_their_steps_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(copy=False), PCA(), GaussianMixture())
    x = X.copy()
    fit = op.fit(pipeline, x, k=3, dims=2, seed=1)
    assert fit.values["means"].shape == (3, 2)
    assert_array_equal(x, X)


def test_a_transformer_is_an_embedding_and_noise_is_label_0():
    fit = op.fit(PCA(), X, dims=2)
    assert_allclose(fit.embedding, PCA(2).fit_transform(X))
    assert_allclose(fit.transform(X[:3]), fit.embedding[:3])
    named = op.fit("sklearn.cluster:DBSCAN", [0, 0.1, 0.2, 9], min_samples=2)
    assert_array_equal(named.labels, [1, 1, 1, 0])


def test_classifiers_and_regressors_take_y():
    classes = np.array(list("abc"))[GROUPS]
    assert_array_equal(op.fit(LogisticRegression(), X, y=classes).predict(X), classes)
    assert_allclose(op.fit(LinearRegression(), X, y=2 * X[:, 0]).predict(X), 2 * X[:, 0])


def test_precomputed_input_must_be_marked():
    given, square = AgglomerativeClustering(3, metric="precomputed", linkage="average"), cdist(X, X)
    assert_array_equal(op.fit(given, op.Distances(square)).labels - 1, given.fit_predict(square))
    with pytest.raises(op.InputError, match="takes distances"):
        op.fit(given, square)


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        (DBSCAN(), {"k": 3}, "Unknown parameter"),
        (KMeans(), {"k": 3, "n_clusters": 4}, "both k and n_clusters"),
        (KMeans(), {"k": 99}, "n_samples=45"),
        (KMeans(), {"random_state": 1}, "as the seed"),
        (LogisticRegression(), {}, "pass y"),
        (KernelDensity(), {}, "neither clusters"),
        (GridSearchCV, {}, "Give an instance"),
    ],
)
def test_refusals_name_their_cause(estimator, params, message):
    with pytest.raises(op.InputError, match=message):
        op.fit(estimator, X, **params)


# One needs two views, and the other the conditions and times of its columns.
NO_BARE_MATRIX = ("mcca", "timesvector")


@pytest.mark.parametrize(
    "method",
    [
        one
        for one in all_methods().values()
        if one.engine == "py" and one.spec.gives != "values" and one.spec.name not in NO_BARE_MATRIX
    ],
    ids=lambda method: method.name,
)
def test_every_clusterer_and_embedding_works_cloned_in_a_pipeline(method):
    params = {param.name: 3 for param in method.spec.params if param.name == "k"}
    pipeline = make_pipeline(StandardScaler(), op.as_estimator(method.name, seed=2, **params))
    expected = op.fit(method, StandardScaler().fit_transform(X), seed=2, **params)
    if method.spec.gives == "labels":
        assert isinstance(pipeline[-1], ClusterMixin)
        assert_array_equal(clone(pipeline).fit_predict(X), expected.labels - 1)
    else:
        assert_array_equal(clone(pipeline).fit_transform(X), expected.embedding)


@pytest.mark.parametrize("engine", ["py", pytest.param("r", marks=pytest.mark.live_r)])
def test_a_parameter_search_runs_through_an_embedding(engine):
    pipeline = make_pipeline(op.as_estimator(f"{engine}:prcomp"), LogisticRegression())
    x = np.c_[10 * blobs(45, 1, spread=0), GROUPS]
    search = GridSearchCV(pipeline, {"methodembedding__dims": [1, 2]}, cv=3).fit(x, GROUPS)
    assert search.best_params_ == {"methodembedding__dims": 2}


def test_parameters_are_those_of_the_method():
    estimator = op.as_estimator("py:hclust", k=2)
    assert estimator.get_params()["method"] == "complete"
    assert clone(estimator.set_params(method="single")).fit(X).fit_.params["method"] == "single"
    assert "k=2" in repr(estimator)
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)
    with pytest.raises(op.InputError, match="not declared as a clusterer"):
        op.as_estimator("py:dist")


def test_tables_keep_their_identifiers():
    x = pd.DataFrame(X, [f"s{row}" for row in range(45)])
    scores = op.as_estimator("py:prcomp", dims=2).set_output(transform="pandas").fit_transform(x)
    assert list(scores.index) == list(x.index)


def test_there_and_back_again():
    pipeline = make_pipeline(StandardScaler(), op.as_estimator("py:kmeans"))
    expected = op.fit("py:kmeans", StandardScaler().fit_transform(X), k=6, seed=-3)
    assert_array_equal(op.fit(pipeline, X, k=6, seed=-3).labels, expected.labels)
