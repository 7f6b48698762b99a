"""Inputs on which the sweeps once found a port at fault, and faults that no cause may excuse."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import omiparity as op
from omiparity.adapters.problem import as_problem
from omiparity.core.errors import RefusalError
from omiparity.parity.comparison import compare_fits
from tests.at_large.causes import cause_of
from tests.at_large.generated import generated_case
from tests.at_large.sweep import Trial
from tests.support import assert_both_refuse, blobs, real_table


@pytest.mark.live_r
@pytest.mark.parametrize(("x", "tol"), [(np.ones((3, 2)), 0.3), (blobs(5, 3), 1.0)])
def test_prcomp_refuses_to_keep_no_component(x, tol):
    assert_both_refuse("prcomp", x, tol=tol)


def test_zero_axes_stay_zero_far_from_the_origin():
    x = blobs(22, 1) + 1000
    fit = op.fit("py:kpca", x, kernel="vanilladot", dims=22)
    assert fit.embedding[:, 0].all()
    assert not fit.embedding[:, 1:].any()


def test_prcomp_keeps_the_digits_of_a_small_sdev():
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(n, 40)))[0] for n in (101, 40))
    singular = np.append(np.linspace(2, 1, 39), 3e-5)
    fit = op.fit("py:prcomp", left * singular @ right, center=False, dims=2)
    assert np.allclose(fit.values["sdev"], singular / 10, rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    ("name", "number"),
    [
        pytest.param("prcomp", 4, marks=pytest.mark.live_r),
        pytest.param("prcomp", 71, marks=pytest.mark.live_r),
        pytest.param("corDist", 312, marks=pytest.mark.live_r("MKmisc")),
        pytest.param("corDist", 343, marks=pytest.mark.live_r("MKmisc")),
    ],
)
def test_a_rounded_zero_that_noise_does_not_move_passes(name, number):
    trial = Trial(name, generated_case(name, number))
    assert trial.comparison.passed, str(trial)


def test_mclust_gives_the_covariance_of_dependent_columns():
    x = real_table("tcga_acc_mini/mutation").to_numpy(float)
    x = x[:, x.any(axis=0)]
    # Whether the last pivot is 0, and so refused, is up to the BLAS and the order of the columns.
    answered = 0
    for seed in range(12):
        shuffled = x[:, np.random.RandomState(seed).permutation(x.shape[1])]
        with suppress(RefusalError):
            sigma = op.fit("py:Mclust", shuffled, k=1, modelNames="VVV").values["sigma"][0]
            assert np.allclose(sigma, np.cov(shuffled.T, bias=True), rtol=0, atol=1e-14)
            answered += 1
    assert answered


@pytest.mark.live_r("kernlab", "MASS", "mclust")
@pytest.mark.parametrize(
    ("name", "params", "field"),
    [
        ("cmdscale", {"add": True}, "embedding"),
        ("kpca", {"dims": 20}, "embedding"),
        ("isoMDS", {}, "embedding"),
        ("Mclust", {"k": 2, "modelNames": "VVI"}, "mean"),
    ],
)
def test_no_cause_excuses_a_small_error(name, params, field):
    case = replace(generated_case(name, 0), problem=as_problem(blobs(20, 3)), params=params)
    trial = Trial(name, case)
    trial.ours.fields()[field][0, 0] *= 1 + 1e-5
    trial.comparison = compare_fits(trial.ours, trial.theirs, trial.rules)
    assert field in {one.name for one in trial.comparison.failures}
    assert cause_of(trial) is None
