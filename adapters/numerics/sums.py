"""R's ``sum``, ``rowSums`` and ``colMeans``, to the last bit."""

import numpy as np

from omiparity.adapters.numerics.registers import narrow, widen
from omiparity.core.arrays import Floats
from omiparity.core.compiled import kernel


@kernel
def r_sum(values: Floats) -> float:
    """``sum(values)`` of a vector."""
    total = widen(0.0)
    for value in values:
        total += widen(value)
    return narrow(total)


@kernel
def row_sums(x: Floats) -> Floats:
    """``rowSums(x)``."""
    sums = np.empty(len(x))
    for row in range(len(x)):
        sums[row] = r_sum(x[row])
    return sums


@kernel
def column_means(x: Floats) -> Floats:
    """``colMeans(x)``."""
    n, p = x.shape
    means = np.empty(p)
    for column in range(p):
        total = widen(0.0)
        for row in range(n):
            total += widen(x[row, column])
        means[column] = narrow(total / widen(n))
    return means
