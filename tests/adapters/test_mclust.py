import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris

import omiparity as op
from omiparity.adapters.methods.mclust.covariances import DIAGONAL, ELLIPSOIDAL
from omiparity.adapters.methods.mclust.starts import starting_partitions
from tests.support import (
    assert_both_refuse,
    assert_parity,
    blobs,
    in_r,
    matrices,
    r_case,
    real_matrix_names,
    real_table,
)

live = pytest.mark.live_r("mclust")
ENGINES = ["py", pytest.param("r", marks=live)]


def assert_same_mixture(x, compare=assert_parity, **params):
    """Every field and every model's BIC, and predictions for rows between the fitted ones."""
    fits = compare("Mclust", x, seed=1, bic_table=True, **params)
    if fits:
        new = 0.7 * np.asarray(x)[:100] + 0.3 * np.asarray(x)[::-1][:100]
        assert_array_equal(fits[0].predict(new), fits[1].predict(new))
    return fits


@pytest.mark.parametrize("engine", ENGINES)
def test_the_hierarchical_start_and_the_default_choice(engine):
    given, expected = r_case(33)
    fit = op.fit(f"{engine}:Mclust", given["X"], k=2, modelNames="VVV")
    assert_array_equal(fit.labels, expected["cluster"])
    for name in ("loglik", "bic"):
        assert_allclose(fit.values[name], expected[name], rtol=1e-12)
    default = op.fit(f"{engine}:Mclust", given["X"])
    assert default.values["modelName"] == expected["default_model"]
    assert default.values["G"] == expected["default_G"]


@pytest.mark.parametrize("engine", ENGINES)
def test_wide_data_have_no_full_covariance(engine):
    given, expected = r_case(34)
    method = f"{engine}:Mclust"
    with pytest.raises(ValueError, match="singular"):
        op.fit(method, given["X"], k=2, modelNames="VVV")
    default, named = (
        op.fit(method, given["X"], k=2, modelNames=models, bic_table=True).values["BIC"]
        for models in (None, expected["models_tried_by_default"])
    )
    assert_array_equal(default, named)


@live
@pytest.mark.parametrize("columns", [(2, 9), (10, 90)])
@given(data=st.data())
def test_the_start_is_rs(columns, data):
    x = data.draw(matrices(rows=(10, 90), columns=columns, ties=False))
    wide, ks = len(x) <= x.shape[1], range(2, 10)
    code = "function(x, m) unname(hclass(hc(x, modelName = m, use = 'SVD'), 2:9))"
    code = f"eval(quote({code}), asNamespace('mclust'))"
    expected = in_r(code, x, "EII" if wide else "VVV", packages=("mclust",))
    assert_array_equal(
        np.array(list(starting_partitions(x, ks, wide=wide).values())).T + 1, expected
    )


@live
@given(x=matrices(rows=(5, 70), ties=False), k=st.integers(1, 6))
def test_diagonal_models_and_eee_and_vvv(parity_or_refusal, x, k):
    models = ("E", "V") if x.shape[1] == 1 else DIAGONAL
    if 1 < x.shape[1] < len(x):
        models += ("EEE", "VVV")
    assert_same_mixture(x, parity_or_refusal, k=[1, k], modelNames=models)


@live
@pytest.mark.parametrize("model", ELLIPSOIDAL)
@settings(max_examples=settings().max_examples // 8)
@given(p=st.integers(2, 5), k=st.integers(2, 3), seed=st.integers(0, 2**32 - 1))
def test_ellipsoidal_models(model, p, k, seed):
    x = blobs(150, p, k, seed=seed) @ np.random.default_rng(seed).normal(size=(p, p))
    assert_same_mixture(x, k=k, modelNames=model)


@live
@given(x=matrices(rows=(2, 60), columns=(1, 1)), k=st.integers(1, 5))
def test_one_variable_with_ties(parity_or_refusal, x, k):
    assert_same_mixture(x, parity_or_refusal, k=[1, k])


@live
def test_the_default_call_on_iris():
    port, _ = assert_same_mixture(load_iris().data)
    assert (port.values["modelName"], port.values["G"]) == ("VEV", 2)


@live
@pytest.mark.parametrize("p", [1, pytest.param(3, marks=pytest.mark.exhaustive)])
def test_more_than_2000_rows_start_from_a_sample(p):
    port, _ = assert_same_mixture(blobs(2001, p, spread=4), k=[1, 3])
    assert port.next_runif != op.RStream(1).runif(1)[0]


@live
def test_constant_columns_are_dropped():
    x = np.insert(blobs(40, 2), 1, 7.0, axis=1)
    assert assert_same_mixture(x, k=3, modelNames="EII")[0].values["mean"].shape == (3, 2)
    assert assert_same_mixture(x[:, :2], k=2)[0].values["modelName"] in ("E", "V")
    assert_both_refuse("Mclust", x[:, :2], k=2, modelNames="EII")
    assert_both_refuse("Mclust", x, k=2, modelNames="E")
    assert_both_refuse("Mclust", x[:, 1])
    assert_both_refuse("Mclust", x, k=41)


@live
@pytest.mark.parametrize("name", real_matrix_names())
def test_real_matrices(name, request):
    if not request.config.getoption("--exhaustive") and not name.startswith("tcga_acc"):
        pytest.skip("a long sweep: run with --exhaustive")
    # R builds a d × d matrix for each component, even of a diagonal model.
    x = real_table(name).dropna().iloc[:, :500]
    if len(x) > x.shape[1] > 30:  # R's start then takes minutes
        x = x.iloc[:150]
    assert assert_same_mixture(x, k=[2, 4], modelNames=DIAGONAL)


@pytest.mark.parametrize("model", DIAGONAL + ELLIPSOIDAL)
def test_the_loglik_is_that_of_the_parameters(model):
    x = blobs(90, 3, spread=8) @ [[1, 0.5, 0], [0, 2, 0.3], [0, 0, 1]]
    values = op.fit("py:Mclust", x, k=3, modelNames=model).values
    parts = zip(values["pro"], values["mean"], values["sigma"], strict=True)
    density = sum(share * multivariate_normal(mean, sigma).pdf(x) for share, mean, sigma in parts)
    assert_allclose(values["loglik"], np.log(density).sum(), rtol=1e-10)


def test_sklearn_chooses_k_and_gives_bic_in_rs_sign():
    x = blobs(150, 3, spread=10)
    theirs = op.fit("sklearn:Mclust", x, k=range(1, 5), modelNames="VVI", seed=-1)
    ours = op.fit("py:Mclust", x, k=range(1, 5), modelNames="VVI")
    assert theirs.values["G"] == 3
    assert op.compare(theirs, ours, tolerance=1e-6).fields[0].verdict.passes
    assert_allclose(theirs.values["bic"], ours.values["bic"], rtol=1e-6)
    assert_array_equal(theirs.predict(x), theirs.labels)


def test_dependent_columns_are_warned_of():
    x = blobs(30, 3)
    assert not op.fit("py:Mclust", x, k=1, modelNames="VVV").warnings
    fit = op.fit("py:Mclust", np.c_[x, x.sum(axis=1)], k=[1, 3], modelNames=["EII", "VVV"])
    assert "linearly dependent" in fit.warnings[0]
