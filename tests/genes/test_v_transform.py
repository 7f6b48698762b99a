import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import zeta

import omiparity as op
from tests.support import in_r

COUNTS = np.array([100.0, 50, 30, 20, 10, 5])


def v(rows, **settings):
    return op.datasets.preprocess(pd.DataFrame(rows), [{"step": "v_transform", **settings}])


def test_the_worked_example():
    found = v([COUNTS])
    expected = [5.736487, 4.550972, 3.783806, 2.360037, 1.411548]
    np.testing.assert_allclose(found.iloc[0], expected, atol=1e-6)
    assert "1 features dropped as the largest in some sample (0)" in found.attrs["notes"][-1]


@pytest.mark.live_r
def test_against_the_definition_with_rs_regression():
    x = np.random.default_rng(0).lognormal(3, 1, 40)
    code = """function(x) { k <- rank(-x); b <- -coef(lm(x ~ log(k)))[[2]]
        as.vector(log(x) / log(exp(log(max(x) / x) / log(k) * mean(x) / b))) }"""
    np.testing.assert_allclose(v([x]).iloc[0], np.delete(in_r(code, x), x.argmax()), rtol=1e-10)


def test_the_2020_form_keeps_the_first_rank_by_the_zeta_function():
    found = v([COUNTS], form=2020).to_numpy()[0]
    real = (np.log(COUNTS) / found - np.log(COUNTS.sum())) * 52.545049 / COUNTS.mean()
    assert zeta(real[0]) == pytest.approx(2.15)
    np.testing.assert_allclose(real[1:], np.log(100 / COUNTS[1:]) / np.log([2, 3, 4, 5, 6]), 1e-6)


@given(st.integers(0, 10**6), st.sampled_from([2017, 2020]))
def test_samples_are_apart_and_order_does_not_matter(seed, form):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.lognormal(4, 1, (3, 12)))
    together, alone = v(x, form=form), v(x.iloc[:1, rng.permutation(12)], form=form)
    np.testing.assert_allclose(alone[together.columns], together.iloc[:1], rtol=1e-12)


def test_ties_with_the_largest_and_gaps_are_dropped_by_name():
    found = v(pd.DataFrame([[9, 9, 3, 2, np.nan], [9, 4, 3, 2, 1]], columns=list("abcde")))
    assert list(found) == ["c", "d"]
    assert "missing in some sample (e)" in found.attrs["notes"][-1]
    assert "largest in some sample (a, b)" in found.attrs["notes"][-1]


def test_logarithms_and_zeros():
    logged = op.datasets.preprocess(pd.DataFrame([np.log2(COUNTS)]), ["exp", "v_transform"])
    np.testing.assert_allclose(logged, v([COUNTS]))
    np.testing.assert_allclose(v([COUNTS - 5], offset=5), v([COUNTS]))
    with pytest.raises(op.InputError, match="too large to be a logarithm"):
        op.datasets.preprocess(pd.DataFrame([[5000.0]]), "exp")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[3, 0, 1]], "feature 1 is 0, but v needs positive"),
        ([[3, -2, 1]], "needs positive"),
        ([[3, np.inf, 1]], "must be finite"),
        ([[3, 2, 1], [2, 2, 2]], "samples are constant: 1"),
        ([[3, 2], [2, 3]], "no feature is left"),
    ],
)
def test_bad_input(rows, cause):
    with pytest.raises(op.InputError, match=cause):
        v(rows)
