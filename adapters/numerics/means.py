"""R's ``mean``, to the last bit."""

from typing import Any

import numpy as np

from omiparity.core.arrays import Floats


def r_mean(values: Floats, *, refined: bool = True) -> Any:
    """``mean(na.rm = TRUE)`` of a vector, or of each column of a matrix.

    R's ``mean`` refines its answer in a second pass, and ``colMeans`` does not.
    """
    present = ~np.isnan(values)

    def average(terms: Any) -> Any:
        return np.where(present, terms, 0).cumsum(0, np.longdouble)[-1] / present.sum(0)

    with np.errstate(invalid="ignore"):
        mean = average(values)
        if refined:
            mean = np.where(
                np.isfinite(mean), mean + average(values.astype(mean.dtype) - mean), mean
            )
    return mean.astype(np.float64)[()]
