import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import omiparity as op
from omiparity.adapters.methods.pdfcluster.graphs import valley_sizes
from tests.support import assert_parity, blobs, real_table

live = pytest.mark.live_r("pdfCluster")


@pytest.mark.parametrize("width", [1, 2, 8])
def test_two_distant_groups_are_found_with_each_graph(width):
    x = blobs(60, width, spread=0)
    x[40:] += 12
    fit = op.fit("py:pdfCluster", x)
    assert_array_equal(fit.labels, [1] * 40 + [2] * 20)
    cores = fit.values["cluster_cores"]
    assert_array_equal(cores[cores > 0], fit.labels[cores > 0])


def test_the_density_is_a_product_of_normal_kernels():
    x = blobs(25, 2)
    h = 0.75 * x.std(axis=0, ddof=1) * 25 ** (-1 / 6)
    expected = stats.norm.pdf(x[:, None], x, h).prod(axis=2).mean(axis=1)
    assert_allclose(op.fit("py:pdfCluster", x).values["estimate"], expected, rtol=1e-6)


def test_a_valley_is_the_water_that_it_holds():
    profiles = np.array([[1.0, 2, 3, 2, 1], [4, 1, 2, 1, 5], [3, 1, 6, 4, 5]])
    assert_allclose(valley_sizes(profiles), [0, 8 / 21, 2 / 22])


@live
def test_the_r_that_has_the_package_is_found_unasked():
    assert "pdfCluster" in op.fit("r:pdfCluster", blobs(20, 2)).versions


@live
@pytest.mark.parametrize("widths", [[1], [2, 3, 5], [7, 12, 60]], ids=["1", "delaunay", "pairs"])
@given(seed=st.integers(0, 2**32 - 1))
def test_same_bits_as_r(parity_or_refusal, widths, seed):
    rng = np.random.default_rng(seed)
    n, width = rng.integers(3, 56 if widths[0] < 7 else 36), rng.choice(widths)
    x = blobs(n, width, rng.integers(1, 5), spread=rng.choice([1, 3, 8]), seed=seed)
    x = [x, x, x.round(1), x[rng.integers(0, n, n)], x + 60 * (np.arange(n) == 1)[:, None]][
        seed % 5
    ]
    params = {
        "graphtype": rng.choice([None, None, "pairs"]),
        "hmult": rng.choice([None, 0.1, 0.4, 1.2]),
        "lambda_": rng.choice([0.02, 0.1, 0.3]),
        "grid_pairs": rng.integers(3, 12),
        "n_grid": rng.choice([None, None, 6, 20]),
        "n_stage": rng.integers(1, 7),
        "se": rng.random() < 0.7,
        "hcores": rng.random() < 0.3,
    }
    parity_or_refusal("pdfCluster", x, identical=True, **params)


@live
def test_segments_too_long_for_the_matrix_product():
    x = np.c_[np.linspace(0, 1, 150), np.linspace(0, 1, 150) ** 2]
    x[100:] += 0.05
    port, _ = assert_parity("pdfCluster", x, identical=True, graphtype="pairs", hmult=0.05)
    assert port.values["noc"] > 1


@live
@pytest.mark.parametrize("width", [1, 3, 10, None])
def test_real_matrices(width):
    x = real_table("tcga_acc_mini/protein").dropna(axis=1)
    if width:
        left, lengths, _ = np.linalg.svd(x - x.mean(), full_matrices=False)
        x = (left * lengths)[:, :width]
    assert_parity("pdfCluster", x, identical=True)


@pytest.mark.parametrize(
    ("x", "params", "message"),
    [
        (blobs(2, 1), {}, "at least 3 rows"),
        (pd.DataFrame({"a": [1, 2, 4], "b": 1}), {}, "constant columns: b"),
        (blobs(9, 2), {"graphtype": "unidimensional"}, "one column"),
        (blobs(99, 40), {"graphtype": "delaunay"}, "at most 10"),
        (blobs(9, 2000), {}, "underflows"),
        (blobs(9, 200) / 1000, {}, "overflows"),
        (blobs(9, 2), {"lambda": 0.2}, "'lambda_'"),
    ],
)
def test_refusals_name_their_cause(x, params, message):
    with pytest.raises(op.InputError, match=message):
        op.fit("py:pdfCluster", x, **params)
