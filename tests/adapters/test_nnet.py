import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import omiparity as op
from tests.support import assert_parity, blobs, in_r, matrices, r_case, real_table, seeds

ENGINES = ["py", pytest.param("r", marks=pytest.mark.live_r("nnet"))]
X = blobs(45, 4)
CLASSES = np.array(["tumour", "normal", "border"])[np.arange(45) % 3]


@pytest.mark.parametrize("engine", ENGINES)
def test_too_many_weights(engine):
    given, expected = r_case(22)
    params = {"y": given["X"], "size": 5, "linout": True}
    with pytest.raises(ValueError, match=r"too many \(1105\) weights") as refusal:
        op.fit(f"{engine}:nnet", given["X"], **params)
    assert expected["error"] in str(refusal.value)
    fit = op.fit(f"{engine}:nnet", given["X"], MaxNWts=1105, maxit=2, **params)
    assert len(fit.values["wts"]) == 1105


@pytest.mark.parametrize("engine", ENGINES)
def test_follows_r_even_where_rounding_is_amplified(engine):
    given, expected = r_case(41)

    def values(maxit):
        x = given["X"]
        return op.fit(f"{engine}:nnet", x, y=x, size=4, linout=True, maxit=maxit, seed=1).values

    assert_array_equal(values(0)["wts"], expected["initial_weights"])
    assert_allclose(values(10)["wts"], expected["weights_maxit_10"], rtol=1e-10)
    for stage in expected["by_maxit"]:
        # Past 100 iterations, the stored value holds only for the C library that made it.
        if stage["maxit"] <= 100:
            assert values(stage["maxit"])["value"] == pytest.approx(stage["value"], rel=1e-8)
    if engine == "r":
        x = given["X"]
        assert_parity("nnet", x, identical=True, y=x, size=4, linout=True, maxit=500, seed=1)


def targets(kind, n, rng):
    width = rng.integers(2, 5)
    if kind == "classes":
        return {"y": pd.Categorical(rng.integers(0, width, n)), "softmax": rng.random() < 0.2}
    if kind == "linout":
        return {"y": rng.normal(size=(n, width - 1)), kind: True}
    if kind in ("softmax", "censored"):
        return {"y": rng.integers(0, 3, (n, width)), kind: True}
    return {"y": rng.integers(0, 4, (n, width - 1)) / 3, "entropy": kind == "entropy"}


@pytest.mark.live_r("nnet")
@given(
    x=matrices(rows=(1, 40), columns=(1, 9)),
    kind=st.sampled_from(["classes", "logistic", "linout", "entropy", "softmax", "censored"]),
    seed=seeds,
)
def test_same_bits_as_r(parity_or_refusal, x, kind, seed):
    rng = np.random.default_rng(abs(seed))
    size = rng.integers(0, 6)
    params = targets(kind, len(x), rng) | {
        "size": size,
        "skip": size == 0 or rng.random() < 0.3,
        "decay": rng.choice([0, 0, 1e-3, 0.5]),
        "weights": rng.integers(0, 4, len(x)) / 3 if rng.random() < 0.4 else None,
        "rang": rng.choice([0.7, 0.7, 0.1, 0]),
        "maxit": rng.choice([0, 1, 10, 100, 100, 500]),
    }
    if fits := parity_or_refusal("nnet", x, identical=True, seed=seed, **params):
        new = rng.normal(size=(rng.integers(1, 4), x.shape[1]))
        assert_array_equal(fits[0].predict(new), fits[1].predict(new), strict=True)


@pytest.mark.live_r("nnet")
def test_given_start_mask_and_decay_by_weight():
    rng = np.random.default_rng(0)
    start, mask, decay = rng.normal(size=19), rng.random(19) < 0.6, rng.random(19)
    params = {"y": CLASSES, "size": 2, "Wts": start, "decay": decay, "seed": 1}
    port, _ = assert_parity("nnet", X, identical=True, mask=mask, **params)
    assert_array_equal(port.values["wts"] == start, ~mask)
    assert_parity("nnet", X, identical=True, mask=np.zeros(19), **params)


@pytest.mark.live_r("nnet")
@pytest.mark.parametrize("y", [CLASSES, np.where(CLASSES == "tumour", "yes", "no")])
def test_classes_are_fitted_as_by_the_formula_interface(y):
    code = """function(x, y) {
      net <- nnet::nnet(y ~ ., data.frame(x, y), size = 2, trace = FALSE)
      list(wts = net$wts, classes = predict(net, data.frame(x), type = "class"))
    }"""
    expected = in_r(code, X, pd.Categorical(y), seed=3)
    for fit in assert_parity("nnet", X, identical=True, y=y, size=2, type="class", seed=3):
        assert_array_equal(fit.values["wts"], expected["wts"])
        assert_array_equal(fit.predict(X), expected["classes"])
        assert fit.predict(X[0]).tolist() == [y[0]]


@pytest.mark.live_r("nnet")
def test_real_data():
    x = real_table("tcga_lgg_coala/protein")
    y = pd.qcut(real_table("tcga_lgg_coala/mirna").iloc[:, 0], 3, labels=["low", "mid", "high"])
    port, reference = assert_parity("nnet", x[:200], identical=True, y=y, size=3, seed=1)
    assert_array_equal(port.predict(x[200:]), reference.predict(x[200:]))


@pytest.mark.parametrize("engine", ["py", "sklearn"])
def test_outputs_follow_the_sorted_classes(engine):
    three = op.fit(f"{engine}:nnet", X, y=CLASSES, size=3, decay=0.01, seed=1)
    assert three.values["lev"].tolist() == ["border", "normal", "tumour"]
    assert_array_equal(three.values["lev"][three.predict(X).argmax(axis=1)], CLASSES)
    y = np.where(CLASSES == "tumour", "yes", "no")
    two = op.fit(f"{engine}:nnet", X, y=y, size=3, decay=0.01, seed=1)
    assert_array_equal(two.predict(X) > 0.5, (y == "yes")[:, None], strict=True)
    named = op.fit(f"{engine}:nnet", X, y=y, size=3, decay=0.01, seed=1, type="class")
    assert_array_equal(named.predict(X), y)


def test_sklearn_weights_stand_in_rs_order():
    theirs = op.fit("sklearn:nnet", X, y=X[:, :2], size=3, maxit=5, seed=1)
    ours = op.fit("py:nnet", X, y=X[:, :2], size=3, linout=True, maxit=0, Wts=theirs.values["wts"])
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"size": 0}, "skip=True"),
        ({"y": ["a"] * 45}, "two response categories"),
        ({"y": [None, *CLASSES[1:]]}, "missing or infinite y, the first in row 1"),
        ({"y": np.r_[np.zeros(44), np.inf]}, "row 45"),
        ({"y": X[:, 0], "type": "class"}, "needs classes"),
        ({"y": X[:, 0], "linout": True, "entropy": True}, "only for logistic"),
        ({"weights": -np.ones(45)}, "weights must be 45"),
        ({"Wts": [1.0]}, "each of the 19 weights"),
        ({"decay": [0.1, 0.2]}, "each of the 19 weights"),
        ({"size": 10**7, "MaxNWts": 10**9}, "memory"),
    ],
)
def test_bad_input(params, message):
    with pytest.raises(op.InputError, match=message):
        op.fit("py:nnet", X, **{"y": CLASSES, "size": 2} | params)


def test_numbered_classes_get_a_warning():
    fit = op.fit("py:nnet", X, y=np.arange(45) % 3 + 1, size=2, seed=1)
    assert "give y as classes" in fit.warnings[0]


@pytest.mark.live_r("nnet")
@pytest.mark.parametrize("n", [60, 2001, 9001])  # compiled whole, on one core, and on all
def test_every_size_of_problem_has_rs_bits(n):
    y = np.array(["a", "b", "c"])[np.arange(n) % 3]
    params = {"size": 3, "skip": True, "decay": 0.01, "maxit": 12, "seed": 1}
    assert_parity("nnet", blobs(n, 5, spread=0.5), y=y, identical=True, **params)
