import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import omiparity as op
from omiparity.core.errors import TimeLimitError
from tests.support import (
    assert_parity,
    blobs,
    matrices,
    r_case,
    real_matrix_names,
    real_table,
    seeds,
)

live = pytest.mark.live_r("skmeans")
ENGINES = ["py", pytest.param("r", marks=live)]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_default_is_the_genetic_search(engine):
    given, expected = r_case(39)
    method, x = f"{engine}:skmeans", np.array(given["X"])
    fit = op.fit(method, x, k=3, seed=1)
    assert_array_equal(fit.labels, expected["cluster"])
    assert fit.values["value"] == expected["value"]
    assert fit.next_runif == expected["next_runif"]
    pclust = op.fit(method, x, k=3, seed=1, method="pclust")
    assert_array_equal(pclust.labels, expected["pclust"]["cluster"])
    assert pclust.values["value"] == expected["pclust"]["value"]
    x[0] = 0
    with pytest.raises(ValueError, match=expected["zero_row"]["error"]):
        op.fit(method, x, k=3)


@live
@given(x=matrices(columns=(1, 20)), k=st.integers(1, 9), seed=seeds, data=st.data())
def test_same_bits_as_r(parity_or_refusal, x, k, seed, data):
    params = data.draw(
        st.sampled_from(
            [
                {"method": "pclust"},
                {"method": "pclust", "nruns": 3, "maxiter": 2},
                {"method": "pclust", "reltol": 1e-3},
                {"maxiter": 3},
                {"maxiter": 6, "popsize": 2, "mutations": 0.5},
            ]
        )
    )
    weights = 1 + np.arange(len(x)) % 3 / 2 if data.draw(st.booleans()) else None
    params = params | {"k": k, "seed": seed, "weights": weights}
    try:
        op.fit("py:skmeans", x, **params)
    except ValueError as error:
        if "circles" in str(error):
            with pytest.raises(TimeLimitError):
                op.fit("r:skmeans", x, time_limit=1, **params)
            return
    parity_or_refusal("skmeans", x, identical=True, **params)


@live
@pytest.mark.parametrize("name", real_matrix_names())
def test_real_matrices(name, request):
    exhaustive = request.config.getoption("--exhaustive")
    if not exhaustive and not name.startswith(("tcga_acc", "yeast_gse")):
        pytest.skip("a long sweep: run with --exhaustive")
    x = real_table(name).dropna()
    x = x[x.any(axis=1)]
    for params in ({"method": "pclust"}, {"maxiter": 3 if exhaustive else 1}):
        port, reference = assert_parity("skmeans", x, identical=True, k=5, seed=1, **params)
        assert_array_equal(port.predict(x[:200]), reference.predict(x[:200]))


def _exact_rows(n, p):
    """Whole numbers, and so the same on every processor."""
    return (np.arange(n * p).reshape(n, p) ** 3 % 1009 - 400).astype(float)


RECORDED = {
    "genetic": (_exact_rows(70, 6), {"k": 5}),
    "pclust": (_exact_rows(70, 11), {"k": 9, "method": "pclust", "nruns": 3}),
    "weights": (_exact_rows(40, 4), {"k": 3, "weights": 1 + np.arange(40) % 3 / 2}),
    "near-ties": (_exact_rows(40, 4) + 50_000, {"k": 4, "method": "pclust"}),
    "tied-fitness": (_exact_rows(30, 3) + 9000 * np.eye(3)[np.arange(30) % 3], {"k": 3}),
    "empty-clusters": (_exact_rows(12, 5), {"k": 9, "mutations": 0.6}),
}


@pytest.mark.parametrize("case", RECORDED)
def test_rs_recorded_answers(case):
    """OMIPARITY_R_MODE=record renews the recordings where skmeans is installed."""
    x, params = RECORDED[case]
    check = op.check_port(
        "py:skmeans",
        "r:skmeans",
        x,
        seed=[1, 2, 3],
        params=params,
        battery=False,
        isolate=False,
        time_limit=None,
        recordings=Path(__file__).parents[1] / "recordings" / "skmeans",
        r_mode=os.environ.get("OMIPARITY_R_MODE", "replay"),
    )
    assert check.passed, str(check)


@given(x=matrices(rows=(10, 60), columns=(2, 20), ties=False), seed=seeds)
def test_the_value_is_the_summed_cosine_distance_and_lengths_do_not_matter(x, seed):
    fit = op.fit("py:skmeans", x, k=3, seed=seed, method="pclust")
    cosines = (x * fit.values["prototypes"][fit.labels - 1]).sum(axis=1) / np.linalg.norm(x, axis=1)
    assert_allclose(fit.values["value"], (1 - cosines).sum(), atol=1e-10)
    stretched = x * 2.0 ** (np.arange(len(x)) % 7)[:, None]
    again = op.fit("py:skmeans", stretched, k=3, seed=seed, method="pclust")
    assert_array_equal(again.labels, fit.labels)


@pytest.mark.parametrize("engine", ENGINES)
def test_prediction_and_refusals(engine):
    method, x = f"{engine}:skmeans", blobs(30, 4, spread=10)
    fit = op.fit(method, x, k=3, seed=1, maxiter=2)
    assert_array_equal(fit.predict(7 * x), fit.labels)
    with pytest.raises(ValueError, match="Zero rows"):
        fit.predict(np.zeros(4))
    for params, message in [
        ({"k": 31}, "31 clusters|larger than the population"),
        ({"k": 3, "nruns": 5}, "no effect"),
        ({"k": 3, "weights": np.arange(30)}, "positive"),
    ]:
        with pytest.raises(ValueError, match=message):
            op.fit(method, x, **params)
