import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import omiparity as op
from tests.adapters.axes import assert_same_axes
from tests.support import (
    assert_both_refuse,
    assert_parity,
    blobs,
    if_available,
    matrices,
    r_case,
    real_table,
)

ENGINES = ["py", pytest.param("r", marks=pytest.mark.live_r("MASS"))]


@pytest.mark.parametrize("engine", ENGINES)
def test_duplicate_rows_are_refused(engine):
    given, expected = r_case(20)
    with pytest.raises(ValueError, match=expected["error"]):
        op.fit(f"{engine}:isoMDS", given["X"])


def test_duplicate_rows_are_named():
    x = pd.DataFrame(r_case(20)[0]["X"], index=[f"patient{row}" for row in range(7)])
    with pytest.raises(ValueError, match="patient1 and patient5"):
        op.fit("py:isoMDS", x)
    with pytest.raises(ValueError, match="and 40 more pairs"):
        op.fit("py:isoMDS", np.ones((10, 3)))


@pytest.mark.parametrize("engine", ENGINES)
def test_stress_is_in_percent_and_stops_early(engine):
    given, expected = r_case(21)
    fit = op.fit(f"{engine}:isoMDS", given["X"])
    assert fit.values["stress"] == pytest.approx(expected["stress"], rel=1e-11)
    assert_same_axes(fit.embedding, expected["points"])
    longer = op.fit(f"{engine}:isoMDS", given["X"], tol=1e-10, maxit=2000)
    assert longer.values["stress"] == pytest.approx(expected["stress_at_tol_1e_10"], rel=1e-9)


@pytest.mark.live_r("MASS")
@given(
    x=matrices(rows=(5, 30), columns=(4, 12)),
    dims=st.integers(1, 3),
    p=st.sampled_from([2, 2, 1, 3]),
    maxit=st.sampled_from([0, 1, 50, 50]),
    tol=st.sampled_from([1e-3, 1e-6]),
)
def test_same_bits_as_r_from_the_same_start(parity_or_refusal, x, dims, p, maxit, tol):
    init = np.random.default_rng(0).normal(size=(len(x), dims))
    parity_or_refusal("isoMDS", x, identical=True, init=init, dims=dims, p=p, maxit=maxit, tol=tol)


@pytest.mark.live_r("MASS")
@given(
    x=matrices(rows=(20, 50), columns=(8, 40), ties=False),
    metric=st.sampled_from(["euclidean", "manhattan"]),
)
def test_same_as_r_from_the_classical_start(x, metric):
    # The descent can amplify the start's last bits, so each half is held to its own standard.
    _, start = assert_parity("isoMDS", x, metric=metric, maxit=0)
    port = op.fit("py:isoMDS", x, metric=metric, init=start.embedding)
    assert op.compare(port, op.fit("r:isoMDS", x, metric=metric)).verdict == "identical"


@pytest.mark.live_r("MASS")
@pytest.mark.parametrize("name", ["tcga_acc_mini/protein", "tcga_brca_jive/expression"])
def test_real_data(name):
    assert_parity("isoMDS", real_table(name))


@pytest.mark.live_r("MASS")
def test_missing_distances_need_a_start_and_rank_last():
    x = blobs(12, 5)
    distances = pdist(x)
    distances[[3, 20]] = np.nan
    assert_both_refuse("isoMDS", op.Distances(distances))
    port, _ = assert_parity("isoMDS", op.Distances(distances), identical=True, init=x[:, :2])
    assert "2 missing distances rank as the largest" in port.warnings[0]
    distances[:11] = np.nan
    assert_both_refuse("isoMDS", op.Distances(distances), init=x[:, :2])


def test_points_on_a_line_are_kept():
    x = np.array([[0.0], [1], [3], [7], [15]])
    fit = op.fit("py:isoMDS", x)
    assert_allclose(pdist(fit.embedding), pdist(x), rtol=1e-9)
    assert fit.values["stress"] < 1e-9
    assert "only 1 of the first 2" in fit.warnings[0]


@if_available("sklearn:isoMDS")
def test_sklearn_gives_a_share_and_not_a_percentage():
    given, expected = r_case(21)
    for x in (given["X"], op.Distances(pdist(given["X"]))):
        stress = op.fit("sklearn:isoMDS", x).values["stress"]
        assert stress == pytest.approx(expected["stress"] / 100, rel=0.02)
