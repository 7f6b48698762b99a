"""R's ``sum``, ``rowSums`` and ``colMeans``, to the last bit."""

import numpy as np

from omiparity.adapters.numerics.registers import narrow, widen
from omiparity.core.arrays import Floats
from omiparity.core.compiled import compiled


@compiled
def r_sum(values: Floats) -> float:
    """``sum(values)`` of a vector."""
    total = widen(0.0)
    for value in values:
        total += widen(value)
    return narrow(total)


@compiled
def row_sums(x: Floats) -> Floats:
    """``rowSums(x)``."""
    sums = np.empty(len(x))
    for row in range(len(x)):
        sums[row] = r_sum(x[row])
    return sums


@compiled
def column_means(x: Floats) -> Floats:
    """``colMeans(x)``."""
    n, p = x.shape
    means = np.empty(p)
    # Four columns share a cache line, and their additions need not wait for each other.
    for first in range(0, p, 4):
        second, third, fourth = min(first + 1, p - 1), min(first + 2, p - 1), min(first + 3, p - 1)
        a = b = c = d = widen(0.0)
        for row in range(n):
            a += widen(x[row, first])
            b += widen(x[row, second])
            c += widen(x[row, third])
            d += widen(x[row, fourth])
        means[first], means[second] = narrow(a / widen(n)), narrow(b / widen(n))
        means[third], means[fourth] = narrow(c / widen(n)), narrow(d / widen(n))
    return means
