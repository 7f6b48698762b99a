import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import omiparity as op
from tests.support import (
    assert_parity,
    blobs,
    matrices,
    r_case,
    real_matrix_names,
    real_table,
    seeds,
)

live = pytest.mark.live_r("kohonen")
ENGINES = ["py", pytest.param("r", marks=live)]


@pytest.mark.parametrize("engine", ENGINES)
def test_more_units_than_rows(engine):
    given, _ = r_case(35)
    with pytest.raises(ValueError, match="cannot take a sample larger than the population"):
        op.fit(f"{engine}:som", given["X"], xdim=3, ydim=3)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seeded_map(engine):
    given, expected = r_case(40)
    fit = op.fit(f"{engine}:som", given["X"], xdim=3, ydim=2, seed=1)
    assert_array_equal(fit.labels, expected["unit"])
    assert_array_equal(fit.values["codes"], expected["codes"])
    assert_array_equal(fit.values["radius"], expected["radius"])
    assert fit.next_runif == expected["next_runif"]
    assert_array_equal(fit.predict(given["X"]), expected["unit"])


SETTINGS = st.fixed_dictionaries(
    {
        "xdim": st.integers(1, 5),
        "ydim": st.integers(1, 4),
        "neighbourhood_fct": st.sampled_from(["bubble", "gaussian"]),
        "toroidal": st.booleans(),
        "mode": st.sampled_from(["online", "batch"]),
        "dist_fcts": st.sampled_from([None, "euclidean", "manhattan"]),
        "rlen": st.sampled_from([1, 20]),
        "alpha": st.sampled_from([(0.05, 0.01), (0.6, 0.0)]),
        "radius": st.sampled_from([None, 2, (3, 1)]),
    }
)


@live
@pytest.mark.parametrize("topo", ["rectangular", "hexagonal"])
@given(x=matrices(rows=(8, 60), columns=(1, 20)), settings=SETTINGS, seed=seeds)
def test_same_bits_as_r(parity_or_refusal, topo, x, settings, seed):
    if fits := parity_or_refusal("som", x, identical=True, topo=topo, seed=seed, **settings):
        assert_array_equal(fits[0].predict(x[::-1]), fits[1].predict(x[::-1]))


@live
@pytest.mark.parametrize("n", [5, 6, 40])
def test_shares_that_add_up_to_one_default_to_tanimoto(n):
    x = np.random.default_rng(0).dirichlet([0.5] * 4, n)
    port, _ = assert_parity("som", x, identical=True, k=3, seed=1)
    assert (port.values["distances"] % 0.25 == 0).all() == (n > 5)


@live
def test_given_codes_may_outnumber_the_rows():
    assert_parity("som", blobs(5, 3), identical=True, k=9, init=blobs(9, 3, seed=1), seed=1)


@live
@pytest.mark.parametrize("name", real_matrix_names())
def test_real_matrices(name, request):
    rlen = 20 if request.config.getoption("--exhaustive") else 2
    x = real_table(name).dropna()
    assert_parity("som", x, identical=True, xdim=4, ydim=3, rlen=rlen, seed=1)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 3, "xdim": 2}, "not both"),
        ({"k": 3, "init": np.zeros((2, 4))}, "3 × 4"),
        ({"k": 3, "alpha": 0.1}, "first and a last"),
        ({"k": 3, "dist_fcts": "tanimoto"}, "from 0 to 1"),
        ({"xdim": 10**6, "ydim": 10**6}, "larger than the population"),
    ],
)
def test_refusals(params, message):
    with pytest.raises(ValueError, match=message):
        op.fit("py:som", blobs(20, 4), **params)
