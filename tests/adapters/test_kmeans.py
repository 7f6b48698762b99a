import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import omiparity as op
from tests.support import (
    assert_parity,
    blobs,
    floats,
    matrices,
    r_case,
    real_matrix_names,
    real_table,
    seeds,
)

ENGINES = ["py", pytest.param("r", marks=pytest.mark.live_r)]
ALGORITHMS = ["Hartigan-Wong", "Lloyd", "MacQueen"]


@pytest.mark.parametrize("engine", ENGINES)
def test_hartigan_wong_leaves_a_fixed_point_of_lloyd(engine):
    given, expected = r_case(12)
    fit = op.fit(f"{engine}:kmeans", given["X"], centers=given["C"])
    assert_array_equal(fit.labels, expected["cluster"])
    for name in ("centers", "tot_withinss", "iter"):
        assert_array_equal(fit.values[name], expected[name])
    lloyd = op.fit(f"{engine}:kmeans", given["X"], centers=given["C"], algorithm="Lloyd")
    assert_array_equal(lloyd.labels, expected["lloyd"]["cluster"])
    assert lloyd.values["tot_withinss"] == expected["lloyd"]["tot_withinss"]


@pytest.mark.parametrize("engine", ENGINES)
def test_empty_clusters_and_too_few_rows(engine):
    given, expected = r_case(14)
    method = f"{engine}:kmeans"
    with pytest.raises(ValueError, match=expected["empty_hw"]["error"]):
        op.fit(method, given["X"], centers=given["C"])
    lloyd = op.fit(method, given["X"], centers=given["C"], algorithm="Lloyd")
    assert_array_equal(lloyd.labels, expected["empty_lloyd"]["cluster"])
    assert_array_equal(lloyd.values["centers"], floats(expected["empty_lloyd"]["centers"]))
    assert lloyd.warnings == (expected["empty_lloyd"]["warnings"],)
    with pytest.raises(ValueError, match="distinct"):
        op.fit(method, given["Y"], k=3)
    with pytest.raises(ValueError, match="cluster"):
        op.fit(method, given["X"], k=5)


@pytest.mark.live_r
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("columns", [(1, 8), (32, 90)], ids=["coordinates", "inner-products"])
@given(data=st.data(), k=st.integers(1, 12), nstart=st.sampled_from([1, 4, 70]), seed=seeds)
def test_same_bits_and_warnings_as_r(parity_or_refusal, algorithm, columns, data, k, nstart, seed):
    x = data.draw(matrices(rows=(1, 90), columns=columns))
    iter_max = data.draw(st.sampled_from([1, 2, 10]))
    params = {"k": k, "nstart": nstart, "algorithm": algorithm, "iter_max": iter_max, "seed": seed}
    if fits := parity_or_refusal("kmeans", x, identical=True, **params):
        assert set(fits[0].warnings) == set(fits[1].warnings)


@pytest.mark.live_r
@pytest.mark.parametrize("offset", [1e6, 1e10, 1e14])
def test_offsets_that_make_rounding_decide(offset):
    assert_parity("kmeans", blobs(60, 40) + offset, identical=True, k=5, nstart=3, seed=1)


@pytest.mark.live_r
def test_rows_that_differ_in_the_last_bit_or_the_sign_of_zero():
    x = np.array([[0.0, 1], [-0.0, 1], [0.3, 2], [0.1 + 0.2, 2], [5, 5], [6, 5]])
    for seed in range(10):
        assert_parity("kmeans", x, identical=True, k=4, nstart=2, seed=seed, algorithm="Lloyd")


@pytest.mark.live_r
def test_the_limit_on_quick_transfers():
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    port, reference = assert_parity("kmeans", x, identical=True, k=12, nstart=2, seed=1)
    assert any("Quick-TRANSfer" in warning for warning in reference.warnings)
    assert set(port.warnings) == set(reference.warnings)


@pytest.mark.live_r
@pytest.mark.parametrize("name", real_matrix_names())
def test_real_matrices(name, request):
    x = real_table(name).dropna()
    for seed in range(10 if request.config.getoption("--exhaustive") else 1):
        for algorithm in ALGORITHMS:
            params = {"k": 4 + seed, "nstart": 2, "algorithm": algorithm, "seed": seed}
            assert_parity("kmeans", x, identical=True, **params)


def test_sklearn_finds_planted_clusters_and_takes_a_negative_seed():
    x = blobs(60, 4, spread=10)
    fit = op.fit("sklearn:kmeans", x, k=3, nstart=5, seed=-1)
    assert op.compare(fit, op.Fit(labels=np.arange(60) % 3 + 1)).passed
    assert_array_equal(fit.predict(x), fit.labels)
