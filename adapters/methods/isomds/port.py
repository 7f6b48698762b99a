"""Non-metric scaling: Kruskal's stress-1 in percent, and its descent."""

from typing import NamedTuple

import numpy as np

from omiparity.adapters.numerics.bfgs import BRIEF_ITERATION, Minimum, minimise, minimise_compiled
from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled, compiled_without_allocation, inlined

_PAIR = 30  # the cost of a pair in one iteration, in operations


class _Stress(NamedTuple):
    """The arrays of a descent, as the last value left them."""

    order: Ints
    power: float
    axes: Floats
    distances: Floats
    ranked: Floats
    corners: Ints
    heights: Floats
    sums: Floats  # of the squared residuals, and of the squared distances


def lower_stress(
    dissimilarities: Floats, start: Floats, power: float, stopping: tuple[int, float, float]
) -> Minimum:
    """Descend from the rows × dims `start`. The result is listed axis after axis.

    Equal dissimilarities rank in the order of their pairs and missing ones last, as in R.
    They are overwritten.
    """
    order = np.argsort(dissimilarities)
    ranked = dissimilarities[order]
    if not (ranked[1:] > ranked[:-1]).all():  # only ties need the slower, stable sort
        order = np.argsort(dissimilarities, kind="stable")
    hull = np.empty(len(ranked) + 1, np.int64), np.empty(len(ranked) + 1)
    stress = _Stress(order, power, start.T.copy(), dissimilarities, ranked, *hull, np.empty(2))
    if _PAIR * len(order) + start.size**2 < BRIEF_ITERATION:
        return _lower_compiled(stress, start.flatten("F"), stopping)
    return minimise(stress, _value, _gradient, start.flatten("F"), stopping)


@compiled
def _lower_compiled(stress: _Stress, start: Floats, stopping: tuple[int, float, float]) -> Minimum:
    return minimise_compiled(stress, _value, _gradient, start, stopping)


@inlined
def _percent(stress: _Stress) -> float:
    return float(100 * np.sqrt(stress.sums[0] / stress.sums[1]))


@compiled_without_allocation
def _value(stress: _Stress, point: Floats) -> float:
    dims, n = stress.axes.shape
    for axis in range(dims):
        for row in range(n):
            stress.axes[axis, row] = point[axis * n + row]
    _measure(stress.axes, stress.power, stress.distances)
    for rank in range(len(stress.order)):
        stress.ranked[rank] = stress.distances[np.uint64(stress.order[rank])]
    stress.sums[0], stress.sums[1] = _regress(stress.ranked, stress.corners, stress.heights)
    return _percent(stress)


@compiled
def _gradient(stress: _Stress) -> Floats:
    pulls, slopes = stress.heights[:-1], np.zeros(stress.axes.shape)
    for rank in range(len(pulls)):
        pulls[np.uint64(stress.order[rank])] = stress.ranked[rank]
    misfit, size = stress.sums[0], stress.sums[1]
    _pull(stress.axes, stress.power, stress.distances, pulls, misfit, size, slopes)
    gradient, percent = slopes.reshape(-1), _percent(stress)
    for place in range(len(gradient)):
        gradient[place] *= percent
    return gradient


@inlined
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


@inlined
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


@inlined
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
