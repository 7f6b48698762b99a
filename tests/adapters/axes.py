"""A comparison of embeddings that does not rest on `op.compare`."""

import numpy as np
from numpy.testing import assert_allclose


def assert_same_axes(actual, expected, tolerance=1e-10):
    """Each column is the expected one, or its negative."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    signs = np.sign((actual * expected).sum(axis=0))
    assert_allclose(actual * signs, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_projection(port, reference, new):
    """New rows land where R puts them, with the signs that the fitted rows have."""
    signs = np.sign((port.embedding * reference.embedding).sum(axis=0))
    expected = reference.transform(new)
    scale = max(np.abs(expected).max(), np.abs(reference.embedding).max())
    actual = port.transform(new) * signs
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=0, atol=1e-8 * scale)
