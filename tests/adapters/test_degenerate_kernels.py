"""No method gives a result from a kernel that says nothing about the samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

import omiparity as op
from omiparity.core.degenerate import Degeneracy, degeneracy
from tests.support import blobs

N = 40
DEGENERATE = {
    "identity": np.eye(N),
    "centred identity": np.eye(N) - 1 / N,
    "unequal diagonal": np.diag(np.arange(1.0, N + 1)),
    "identity with every sample twice": np.kron(np.eye(N // 2), np.ones((2, 2))),
    "narrow": rbf_kernel(blobs(N, 30), gamma=1),
    "constant": np.ones((N, N)),
    "zero": np.zeros((N, N)),
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("method", ["rmkl-lpp", "snf", "spectral", "kkmeans", "kpca", "hclust"])
def test_a_given_kernel_is_refused(method, name):
    params = {} if method == "kpca" else {"k": 3}
    with pytest.raises(op.InputError, match=r"would be arbitrary\. Compute it again"):
        op.fit(f"py:{method}", {"view": op.Kernel(DEGENERATE[name])}, **params)


@pytest.mark.parametrize(
    ("method", "params"),
    [("py:kpca", {}), ("sklearn:kpca", {}), ("r:kpca", {}), ("py:kkmeans", {"k": 3, "sigma": 0.1})],
)
def test_a_width_that_does_not_fit_the_data_is_refused(method, params):
    with pytest.raises(op.InputError, match=r"is the identity.* lower sigma"):
        op.fit(method, blobs(20, 30) * 100, **params)


def test_snf_fuses_no_identity():
    with pytest.raises(op.InputError, match="'b' is the identity"):
        op.fit("py:snf", {"a": blobs(N, 3), "b": op.Kernel(np.eye(N))}, k=3)


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), p=st.integers(1, 200), power=st.integers(-100, 100))
def test_useful_kernels_pass_at_any_scale(seed, p, power):
    x = blobs(N, p, seed=seed)
    groups = np.arange(N) % 4
    same_group = np.equal.outer(groups, groups) * 1.0
    for kernel in (x @ x.T, rbf_kernel(x, gamma=1 / (p * x.var())), same_group):
        assert degeneracy(kernel * 10.0**power) is None
    assert degeneracy(np.eye(N) * 10.0**power) is Degeneracy.IDENTITY
