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
