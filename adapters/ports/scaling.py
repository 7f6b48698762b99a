"""Multidimensional scaling: Torgerson's classical solution, and Kruskal's stress."""

from math import isqrt

import numpy as np

from omiparity.adapters.numerics.eigen import double_centre
from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import lean_kernel

_STRIP = 32  # columns that are mirrored together, in cache


@np.errstate(all="ignore")
def inner_products(distances: Floats) -> Floats:
    """The inner products about their mean of points with these condensed distances."""
    halves = distances * distances
    halves *= -0.5
    return _centred_square(halves)


def additive_constant(distances: Floats) -> float:
    """The least constant whose addition makes the distances Euclidean (Cailliez, 1983)."""
    doubled = _centred_square(2 * distances)
    n = len(doubled)
    companion = np.block([[np.zeros((n, n)), 2 * inner_products(distances)], [-np.eye(n), doubled]])
    return float(np.linalg.eigvals(companion).real.max())


def _centred_square(condensed: Floats) -> Floats:
    square = np.zeros((isqrt(2 * len(condensed)) + 1,) * 2)
    _unfold(condensed, square)
    double_centre(square)
    return square


@lean_kernel
def _unfold(condensed: Floats, square: Floats) -> None:
    n = len(square)
    for start in range(0, n, _STRIP):
        stop = min(start + _STRIP, n)
        for row in range(stop):
            for other in range(max(start, row + 1), stop):
                square[row, other] = square[other, row] = condensed[pair_offset(n, row) + other]


class Stress:
    """Kruskal's stress-1 in percent, of coordinates that are listed axis after axis.

    Equal dissimilarities rank in the order of their pairs and missing ones last, as in R.
    """

    def __init__(self, dissimilarities: Floats, dims: int, power: float) -> None:
        self._order = np.argsort(dissimilarities)
        ranked = dissimilarities[self._order]
        if not (ranked[1:] > ranked[:-1]).all():  # only ties need the slower, stable sort
            self._order = np.argsort(dissimilarities, kind="stable")
        self._dims, self._power = dims, power
        self._ranked, self._distances = ranked, np.empty_like(ranked)
        self._corners, self._heights = (
            np.empty(len(ranked) + 1, np.int64),
            np.empty(len(ranked) + 1),
        )

    def value(self, point: Floats) -> float:
        self._axes = point.reshape(self._dims, -1)
        _measure(self._axes, self._power, self._distances)
        self._distances.take(self._order, out=self._ranked, mode="clip")
        self._misfit, self._size = _regress(self._ranked, self._corners, self._heights)
        self._stress = float(100 * np.sqrt(np.divide(self._misfit, self._size)))
        return self._stress

    def gradient(self) -> Floats:
        pulls = self._heights[:-1]
        pulls[self._order] = self._ranked
        slopes = np.zeros_like(self._axes)
        _pull(self._axes, self._power, self._distances, pulls, self._misfit, self._size, slopes)
        return slopes.ravel() * self._stress


@lean_kernel
def _measure(axes: Floats, power: float, distances: Floats) -> None:
    n = axes.shape[1]
    for row in range(n - 1):
        sums = distances[pair_offset(n, row) + row + 1 : pair_offset(n, row) + n]
        for j in range(len(sums)):
            sums[j] = 0.0
        for axis in range(len(axes)):
            own, others = axes[axis, row], axes[axis][row + 1 :]
            if power == 2:
                for j in range(len(sums)):
                    sums[j] += (own - others[j]) * (own - others[j])
            else:
                for j in range(len(sums)):
                    sums[j] += abs(own - others[j]) ** power
        if power == 2:
            for j in range(len(sums)):
                sums[j] = np.sqrt(sums[j])
        else:
            for j in range(len(sums)):
                sums[j] = sums[j] ** (1 / power)


@lean_kernel
def _regress(values: Floats, corners: Ints, heights: Floats) -> tuple[float, float]:
    """Replace `values` by the residuals of their isotonic regression.

    The fit is the slope of the lower convex hull of the running sum. Gives the sums of squares of
    the residuals and of the values.
    """
    corners[0], heights[0] = 0, 0.0
    top, total = 0, 0.0
    for count in range(1, len(values) + 1):
        total += values[count - 1]
        while top > 0:
            rise, run = heights[top] - heights[top - 1], corners[top] - corners[top - 1]
            if not (total - heights[top]) * run < rise * (count - corners[top]):
                break
            top -= 1
        top += 1
        corners[top], heights[top] = count, total
    misfit = size = 0.0
    for edge in range(top):
        block = values[corners[edge] : corners[edge + 1]]
        level = (heights[edge + 1] - heights[edge]) / len(block)
        for j in range(len(block)):
            size += block[j] * block[j]
            block[j] -= level
            misfit += block[j] * block[j]
    return misfit, size


@lean_kernel
def _pull(
    axes: Floats,
    power: float,
    distances: Floats,
    pulls: Floats,
    misfit: float,
    size: float,
    slopes: Floats,
) -> None:
    """Add up the gradient of log stress. `pulls` holds each pair's residual, and is used up."""
    for pair in range(len(pulls)):
        pulls[pair] = pulls[pair] / misfit - distances[pair] / size
    n = axes.shape[1]
    for row in range(n - 1):
        first = pair_offset(n, row) + row + 1
        forces, lengths = pulls[first:], distances[first:]
        for axis in range(len(axes)):
            own, others, theirs = axes[axis, row], axes[axis][row + 1 :], slopes[axis][row + 1 :]
            total = slopes[axis, row]
            for j in range(len(others)):
                gap = own - others[j]
                if power == 2:
                    force = forces[j] * (gap / lengths[j])
                    total += force
                    theirs[j] -= force
                else:
                    force = forces[j] * (abs(gap) / lengths[j]) ** (power - 1)
                    total += force if gap >= 0 else -force
                    theirs[j] += force if gap <= 0 else -force
            slopes[axis, row] = total
