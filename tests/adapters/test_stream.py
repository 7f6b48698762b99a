import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import omiparity as op
from tests.support import in_r, r_case, seeds


def test_r_case():
    given, expected = r_case(11)
    assert_array_equal(op.RStream(given["seed"]).runif(5), expected["runif"])
    assert_array_equal(op.RStream(given["seed"]).rnorm(3), expected["rnorm"])
    assert_array_equal(op.RStream(given["seed"]).sample(100_000, 4), expected["sample_4_of_100000"])
    stream = op.RStream(given["seed"])
    assert_array_equal(stream.sample(10), expected["sample_10"])
    assert stream.runif(1)[0] == expected["next_runif_after_sample_10"]


@pytest.mark.live_r
@given(seed=seeds, n=st.sampled_from([1, 2, 7, 2**15, 2**16, 2**16 + 1, 10**7 + 1, 2**31, 2**45]))
def test_a_mixed_sequence_of_draws_equals_r(seed, n):
    size = min(n, 700)
    expected = in_r(
        """function(n, size) list(runif(700, -2, 3), runif(2, 1, 1), sample(n, size),
             rnorm(900, 1, 2), sample(n, 5, TRUE), rnorm(2, 3, 0),
             sample(letters, 4), runif(1))""",
        n,
        size,
        seed=seed,
    )
    stream = op.RStream(seed)
    drawn = [
        stream.runif(700, -2, 3),
        stream.runif(2, 1, 1),
        stream.sample(n, size),
        stream.rnorm(900, 1, 2),
        stream.sample(n, 5, replace=True),
        stream.rnorm(2, 3, 0),
        stream.sample(list("abcdefghijklmnopqrstuvwxyz"), 4),
        stream.runif(1),
    ]
    for ours, theirs in zip(drawn, expected, strict=True):
        assert ours.tolist() == np.atleast_1d(theirs).tolist()


@pytest.mark.parametrize("seed", [2**31, -(2**31), 1.5, "1", None, True])
def test_seeds_that_r_cannot_take_are_refused(seed):
    with pytest.raises(ValueError, match="whole number"):
        op.RStream(seed)


def test_a_sample_larger_than_its_population_is_refused():
    with pytest.raises(ValueError, match="sample of 4 from 3"):
        op.RStream(1).sample(3, 4)


@pytest.mark.parametrize("draw", ["runif", "rnorm", "sample"])
def test_more_draws_than_memory_are_refused(draw):
    with pytest.raises(ValueError, match="past the limit"):
        getattr(op.RStream(1), draw)(10**11)


def assert_draws_equal(seed, draw, *args, **kwargs):
    """The same bits as R, and the same position in the stream afterwards."""
    expected, following = in_r(
        f"function(...) list(I({draw}(...)), runif(1))", *args, seed=seed, **kwargs
    )
    stream = op.RStream(seed)
    assert_array_equal(getattr(stream, draw)(*args, **kwargs), expected)
    assert stream.runif(1)[0] == following


SPREAD = np.random.default_rng(0).uniform(size=1009)
DRAWS = [
    ("runif", [[0, 1, 1], [1, 3]]),
    ("rnorm", [SPREAD, [1, 0, 2.5]]),
    ("rexp", []),
    ("rexp", [[0.3, 7]]),
    *[("rgamma", [shape, 0.7]) for shape in (1e-3, 0.5, 1, 1.3, 3.686, 3.7, 13.022, 13.1, 1e6)],
    ("rgamma", [np.r_[0, 20 * SPREAD**2], [1, 3]]),
    *[("rpois", [mean]) for mean in (1e-3, 1, 9.99, 10, 14.5, 300, 1e7, 1e12)],
    ("rpois", [np.r_[0, 40 * SPREAD]]),
    ("rpois", [np.array([[1, 50, 3], [20, 0, 9]])]),
    *[("rbinom", [size, 0.5]) for size in (1, 59, 60, 200, 5000, 10**8, 2**31 - 2)],
    *[("rbinom", [size, p]) for size, p in [(10**9, 2e-8), (400, 0.92), (3000, 0.02), (9, 0.9)]],
    ("rbinom", [[0, 3, 80, 1000], np.r_[0, 1, SPREAD]]),
]


@pytest.mark.live_r
@pytest.mark.parametrize("n", [100_000, pytest.param(10**7, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(("draw", "parameters"), DRAWS)
def test_each_distribution_equals_r(draw, parameters, n):
    assert_draws_equal(7, draw, n, *parameters)


@pytest.mark.live_r
def test_a_gamma_scale_is_not_rounded_through_a_rate():
    assert_draws_equal(1, "rgamma", 1000, 2.5, scale=49.0)


@pytest.mark.live_r
@given(
    seed=seeds,
    n=st.sampled_from([1, 2, 3, 10, 200, 201, 260, 3000]),
    kind=st.sampled_from(["equal", "tied", "spread", "skewed"]),
    share=st.floats(0, 1),
    replace=st.booleans(),
)
def test_weighted_samples_equal_r(seed, n, kind, share, replace):
    rng = np.random.default_rng(abs(seed))
    weights = {
        "equal": np.ones(n),
        "tied": np.r_[1.0, rng.integers(0, 4, n - 1)],
        "spread": rng.uniform(size=n),
        "skewed": rng.lognormal(0, 3, n),
    }[kind]
    size = int(share * (5000 if replace else np.count_nonzero(weights)))
    for count in size, 1:
        assert_draws_equal(seed, "sample", n, count, replace, weights)


@pytest.mark.parametrize(
    ("draw", "args", "message"),
    [
        ("runif", [6, [0, 2], [3, 3, 1]], "min ≤ max"),
        ("rnorm", [2, 0, [1, -1]], "sd must be"),
        ("rexp", [2, 0], "above 0"),
        ("rgamma", [2, 1, 1, 1], "not both"),
        ("rgamma", [2, np.nan], "shape must be"),
        ("rbinom", [2, 2.5, 0.5], "whole number"),
        ("rbinom", [2, 2**31, 0.5], "size must be"),
        ("rbinom", [2, 2, 1.5], "≤ 1, not 1.5"),
        ("rpois", [2, []], "not empty"),
        ("sample", [3, 2, False, [1, 1]], "each of 3"),
        ("sample", [3, 2, False, [1, 0, 0]], "1 positive"),
    ],
)
def test_invalid_parameters_are_refused_before_any_draw(draw, args, message):
    stream = op.RStream(1)
    with pytest.raises(op.InputError, match=message):
        getattr(stream, draw)(*args)
    assert_array_equal(stream.state, op.RStream(1).state)
