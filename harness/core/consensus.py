"""How often refits put two rows in one cluster."""

import numpy as np

from omiparity.core.arrays import Floats, Ints


def consensus_of(refits: Ints) -> Floats:
    """From refits × rows of cluster codes, which are negative where a refit lacks the row.

    A pair that no refit holds is NaN.
    """
    n = refits.shape[1]
    together = np.zeros((n, n), np.min_scalar_type(len(refits)))
    for codes in refits.astype(np.min_scalar_type(-2 - refits.max())):
        together += codes[:, None] == np.where(codes < 0, -2, codes)
    held = (refits >= 0).astype(np.float64)
    shares: Floats = held.T @ held
    with np.errstate(invalid="ignore"):
        return np.divide(together, shares, out=shares)
