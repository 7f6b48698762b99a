"""The variable-metric minimiser behind ``optim(method = "BFGS")``, ``nnet`` and ``isoMDS``.

It is Algorithm 21 of Nash's *Compact Numerical Methods*. The iteration amplifies rounding, so
every sum here takes its terms in R's order, and the iterates have R's bits.
"""

import sys
from collections.abc import Callable
from math import isfinite
from typing import NamedTuple, TypeVar

import numpy as np

from omiparity.adapters.numerics.registers import multiply_add
from omiparity.core.arithmetic import FUSES
from omiparity.core.arrays import Floats
from omiparity.core.compiled import compiled_without_allocation, inlined, spliced
from omiparity.core.errors import RefusalError

BRIEF_ITERATION = 100_000  # operations, beside which the interpreter's share matters
_SHRINK = 0.2
_SUFFICIENT_DECREASE = 1e-4
_NEGLIGIBLE_BESIDE = 10.0  # a move that is lost when added to this is no move
# On ARM Linux, GCC updates long rows of the Hessian in pairs, and fuses another product there.
_IN_PAIRS = FUSES and sys.platform == "linux"
_Problem = TypeVar("_Problem")


class Minimum(NamedTuple):
    """Where the search stopped. It has `converged` unless the iterations ran out."""

    point: Floats
    value: float
    converged: bool


def minimise(
    problem: _Problem,
    value_at: Callable[[_Problem, Floats], float],
    last_gradient: Callable[[_Problem], Floats],
    start: Floats,
    stopping: tuple[int, float, float],
) -> Minimum:
    """Descend until the value is below abstol, or a step gains less than reltol of it.

    `last_gradient` gives a new array with the gradient where the value was last taken.
    `stopping` is R's ``maxit``, ``abstol`` and ``reltol``.
    """
    (maxit, abstol, reltol), point, n = stopping, start.copy(), len(start)
    best = latest = value_at(problem, point)
    if maxit == 0:
        return Minimum(point, best, True)
    if not isfinite(best):
        raise RefusalError("The criterion is not finite at the start.")
    gradient = last_gradient(problem)
    inverse_hessian = np.empty(n * (n + 1) // 2)  # its lower triangle, row after row
    direction, scratch = np.empty(n), np.empty(n)
    iterations, updates = 1, 0
    while True:
        slope = _aim(inverse_hessian, updates == 0, gradient, direction)
        progress, length = False, 1.0
        if slope < 0:
            origin = point.copy()
            moved = _step(origin, direction, length, point)
            while moved:
                latest = value_at(problem, point)
                if isfinite(latest) and latest <= best + slope * length * _SUFFICIENT_DECREASE:
                    break
                length *= _SHRINK
                if length == 0:
                    raise RefusalError("The gradient overflows. Rescale the data.")
                moved = _step(origin, direction, length, point)
            worthwhile = latest > abstol and abs(latest - best) > reltol * (abs(best) + reltol)
            progress = moved and worthwhile
            if moved or not worthwhile:
                best = latest
        finished = not progress and updates == 0
        if progress:
            iterations += 1
            earlier, gradient = gradient, last_gradient(problem)
            curved = _update(inverse_hessian, direction, length, gradient, earlier, scratch)
            updates = updates + 1 if curved and updates < 2 * n else 0
        else:
            updates = 0  # steepest descent gets a try before the search ends
        if finished or iterations >= maxit:
            return Minimum(point, best, iterations < maxit)


minimise_compiled = spliced(minimise)


@inlined
def _row(row: int) -> int:
    return row * (row + 1) // 2


@inlined
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for place in range(len(left)):
        total = multiply_add(left[place], right[place], total)
    return total


@compiled_without_allocation
def _multiply(triangle: Floats, vector: Floats, out: Floats) -> None:
    """A symmetric product in one pass, four rows at a time so that their sums overlap."""
    n = len(vector)
    for first in range(0, n, 4):
        stop = min(first + 4, n)
        # Past the end, the last row stands in with a factor of zero.
        a = triangle[_row(first) :]
        b = triangle[_row(min(first + 1, n - 1)) :]
        c = triangle[_row(min(first + 2, n - 1)) :]
        d = triangle[_row(stop - 1) :]
        for_a = vector[first]
        for_b = vector[first + 1] if first + 1 < n else 0.0
        for_c = vector[first + 2] if first + 2 < n else 0.0
        for_d = vector[first + 3] if first + 3 < n else 0.0
        sum_a = sum_b = sum_c = sum_d = 0.0
        for j in range(first):
            sum_a = multiply_add(a[j], vector[j], sum_a)
            sum_b = multiply_add(b[j], vector[j], sum_b)
            sum_c = multiply_add(c[j], vector[j], sum_c)
            sum_d = multiply_add(d[j], vector[j], sum_d)
        for j in range(first):
            total = multiply_add(b[j], for_b, multiply_add(a[j], for_a, out[j]))
            out[j] = multiply_add(d[j], for_d, multiply_add(c[j], for_c, total))
        sums = (sum_a, sum_b, sum_c, sum_d)
        for i in range(first, stop):
            total = sums[i - first]
            for j in range(first, stop):
                total = multiply_add(triangle[_row(max(i, j)) + min(i, j)], vector[j], total)
            out[i] = total


@compiled_without_allocation
def _aim(triangle: Floats, afresh: bool, gradient: Floats, direction: Floats) -> float:
    """Set the search direction, and give the slope along it."""
    if afresh:
        for place in range(len(triangle)):
            triangle[place] = 0.0
        for i in range(len(gradient)):
            triangle[_row(i) + i] = 1.0
    _multiply(triangle, gradient, direction)
    for i in range(len(direction)):
        direction[i] = 0.0 - direction[i]
    return _dot(direction, gradient)


@compiled_without_allocation
def _step(origin: Floats, direction: Floats, length: float, point: Floats) -> bool:
    moved = False
    for i in range(len(point)):
        point[i] = multiply_add(length, direction[i], origin[i])
        moved |= _NEGLIGIBLE_BESIDE + origin[i] != _NEGLIGIBLE_BESIDE + point[i]
    return moved


@compiled_without_allocation
def _update(
    triangle: Floats, step: Floats, length: float, gradient: Floats, earlier: Floats, image: Floats
) -> bool:
    """Learn from the gradient's change over a step, unless the curvature is not positive."""
    change = earlier
    for i in range(len(step)):
        step[i] *= length
        change[i] = gradient[i] - earlier[i]
    curvature = _dot(step, change)
    if not curvature > 0:
        return False
    _multiply(triangle, change, image)
    stretch = 1.0 + _dot(image, change) / curvature
    for i in range(len(step)):
        row = triangle[_row(i) : _row(i + 1)]
        own_step, own_image = step[i], image[i]
        paired = len(row) // 2 * 2 if _IN_PAIRS and len(row) >= 4 else 0
        for j in range(len(row)):
            if j < paired:
                term = multiply_add(-own_image, step[j], stretch * own_step * step[j])
            else:
                term = multiply_add(stretch * own_step, step[j], -(own_image * step[j]))
            row[j] += multiply_add(-own_step, image[j], term) / curvature
    return True
