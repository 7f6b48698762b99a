import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import omiparity as op
from tests.adapters.axes import assert_same_axes, assert_same_projection
from tests.support import assert_both_refuse, assert_parity, blobs, matrices, r_case, real_table

ENGINES = ["py", pytest.param("r", marks=pytest.mark.live_r("kernlab"))]
KERNELS = [
    {"kernel": "rbfdot"},
    {"kernel": "rbfdot", "sigma": 0.01},
    {"kernel": "polydot", "degree": 3, "scale": 0.1, "offset": 2},
    {"kernel": "polydot", "degree": 2},
    {"kernel": "vanilladot"},
    {"kernel": "tanhdot", "scale": 0.02, "offset": 0},
    {"kernel": "laplacedot", "sigma": 0.3},
]


@pytest.mark.parametrize("engine", ENGINES)
def test_kernlabs_scaling(engine):
    given, expected = r_case(18)
    fit = op.fit(f"{engine}:kpca", given["X"], sigma=0.1, dims=2)
    assert_allclose(fit.values["eig"], expected["eig"], rtol=1e-12)
    assert_same_axes(fit.embedding, expected["rotated"])
    assert_same_axes(fit.values["pcv"], expected["pcv"])
    assert_allclose(fit.transform(given["X"]), fit.embedding, atol=1e-12)
    kept = op.fit(f"{engine}:kpca", given["X"]).embedding.shape[1]
    assert kept == expected["components_kept_by_default"]


@pytest.mark.parametrize("kernel", KERNELS[:-1], ids=str)
def test_sklearn_differs_by_the_root_of_n(kernel):
    x = blobs(25, 4, spread=1)
    ours, theirs = (op.fit(f"{side}:kpca", x, dims=2, **kernel) for side in ("py", "sklearn"))
    assert_same_axes(theirs.transform(x) * 5, ours.embedding)


@pytest.mark.live_r("kernlab")
@given(
    x=matrices(rows=(6, 60), columns=(3, 20), ties=False),
    kernel=st.sampled_from(KERNELS),
    dims=st.sampled_from([None, 1, 3]),
    repeats=st.integers(0, 3),
)
def test_same_as_r(x, kernel, dims, repeats):
    x = (x - x.mean()) / x.std()
    fits = assert_parity("kpca", np.vstack([x, x[:repeats]]), dims=dims, **kernel)
    if kernel["kernel"] == "tanhdot":  # kernlab cannot evaluate this one on new rows
        with pytest.raises(op.RError):
            fits[1].transform(x)
        scores = fits[0].embedding[: len(x)]
        assert_allclose(fits[0].transform(x), scores, atol=1e-8 * np.abs(scores).max())
    else:
        # R centres new rows by a constant that is right only if they are as many as the fitted
        # rows. Otherwise it magnifies the rounding errors of the weakest axes.
        new = 0.9 * np.vstack([x, x[:repeats]])
        assert_same_projection(*fits, new)
        together = fits[0].transform(new)
        assert_allclose(
            fits[0].transform(new[0]), together[:1], atol=1e-10 * np.abs(together).max()
        )


@pytest.mark.live_r("kernlab")
def test_more_dimensions_than_the_kernel_has():
    port, reference = assert_parity("kpca", blobs(12, 2), kernel="vanilladot", dims=5)
    assert not port.embedding[:, 2:].any()
    assert port.warnings[0] in reference.warnings
    indefinite = op.Kernel(np.diag([3.0, 2, 1, -1, -2]) + np.outer(range(5), range(5)) / 20)
    assert np.isnan(assert_parity("kpca", indefinite, dims=5)[0].embedding[:, -1]).all()


@pytest.mark.live_r("kernlab")
def test_nothing_above_the_threshold_is_refused():
    assert_both_refuse("kpca", np.ones((5, 2)))


@pytest.mark.live_r("kernlab")
def test_real_data():
    x = real_table("tcga_brca_jive/expression")
    assert_same_projection(*assert_parity("kpca", x[:320], sigma=1e-4, dims=5), x[320:])
    kernel = real_table("wang2014_kernels/coad/kernel1")
    fits = assert_parity("kpca", op.Kernel(kernel.iloc[:80, :80]), dims=4)
    assert_same_projection(*fits, kernel.iloc[80:, :80])


@pytest.mark.parametrize(
    ("x", "params", "message"),
    [
        (np.eye(3), {"dims": 4}, "at most the 3 rows"),
        (np.eye(3), {"features": 2}, "'dims'"),
        (np.eye(3), {"degree": 2}, "no parameter 'degree'"),
        (op.Kernel(np.eye(3)), {"sigma": 2}, "a kernel already"),
        (np.eye(3) * 1e10, {"kernel": "polydot", "degree": 40}, "overflows"),
    ],
)
def test_bad_input(x, params, message):
    with pytest.raises(op.InputError, match=message):
        op.fit("py:kpca", x, **params)
