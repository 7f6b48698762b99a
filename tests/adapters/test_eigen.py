import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omiparity.adapters.numerics.eigen import (
    FactoredSpectrum,
    Spectrum,
    low_rank_factor,
    top_eigenpairs,
)

N = 320
SPECTRA = {
    "decaying": 0.9 ** np.arange(N),
    "flat": np.linspace(1.001, 1, N),
    "repeated": np.r_[5, 5, 5, 5, np.linspace(1, 0, N - 4)],
    "repeated, with slow decay": np.r_[1, 1, 1, 0.7 ** np.arange(1, N - 2)],
    "identity": np.ones(N),
    "low rank": np.r_[3, 1, np.zeros(N - 2)],
    "zero": np.zeros(N),
    "indefinite": np.r_[3, 2, 1, np.linspace(0.1, -0.1, N - 4), -50],
    "negative": -(1.02 ** np.arange(N)),
    "tiny": 1e-200 * 0.9 ** np.arange(N),
    "huge": 1e200 * 0.9 ** np.arange(N),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("k", [1, 3, 40])
def test_recovers_a_known_spectrum(name, k):
    known = SPECTRA[name]
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(N, N)))[0]
    matrix = (basis * known) @ basis.T
    matrix = (matrix + matrix.T) / 2
    before, noise = matrix.copy(), 1e-13 * np.abs(known).max()
    values, vectors = top_eigenpairs(matrix, k)
    assert_allclose(values, known[:k], rtol=0, atol=noise)
    assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=noise)
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-12)
    assert_array_equal(vectors.max(axis=0), np.abs(vectors).max(axis=0))
    assert_array_equal(top_eigenpairs(matrix, k)[1], vectors)
    assert_array_equal(matrix, before)


@pytest.mark.parametrize("n", [1, 2, 3, 50, 200])
def test_a_range_that_cuts_through_equal_eigenvalues(n):
    matrix = np.eye(n) - 1 / n
    spectrum = Spectrum(matrix)
    assert_allclose(spectrum.values, np.r_[np.ones(n - 1), 0], atol=1e-13)
    vectors = spectrum.vectors(min(n, 2))
    assert_allclose(matrix @ vectors, vectors * spectrum.values[:2], atol=1e-13)
    assert_allclose(vectors.T @ vectors, np.eye(min(n, 2)), atol=1e-13)


@pytest.mark.parametrize("name", SPECTRA)
def test_a_factor_is_found_only_for_a_low_rank(name):
    known = SPECTRA[name]
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(N, N)))[0]
    matrix = (basis * known) @ basis.T
    factor = low_rank_factor(matrix)
    assert (factor is not None) == (name in ("low rank", "repeated, with slow decay"))
    if factor is not None:
        spectrum = FactoredSpectrum(factor)
        assert_allclose(spectrum.values, known, rtol=0, atol=1e-12)
        vectors = spectrum.vectors(2)
        assert_allclose(matrix @ vectors, vectors * known[:2], rtol=0, atol=1e-12)


@pytest.mark.parametrize("negative", [-1e-9, -1.0])
def test_a_low_rank_with_a_negative_eigenvalue_has_no_factor(negative):
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(N, 3)))[0]
    assert low_rank_factor((basis * [3, 2, negative]) @ basis.T) is None
