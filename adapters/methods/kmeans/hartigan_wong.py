"""Hartigan and Wong's k-means (Applied Statistics 28:100, 1979), with R's limits and tie rules.

A row at squared distance d from a cluster of n rows saves d·n/(n−1) by leaving it, and costs
d·n/(n+1) by joining it. Full passes, which try every cluster, alternate with quick passes, which
try only each row's runner-up.
"""

from enum import IntEnum

import numpy as np

from omiparity.adapters.methods.kmeans.geometry import (
    Geometry,
    below,
    move,
    padded,
    recentre,
    to_all,
    to_two,
)
from omiparity.adapters.numerics.registers import WIDTH, any_below, load, splat
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled, compiled_without_allocation, inlined
from omiparity.core.errors import RefusalError

QUICK_PASSES = 50
_BRIEF_PASS = 10_000  # operations, beside which the interpreter's share matters


class Ending(IntEnum):
    """R's ``ifault``."""

    CONVERGED = 0
    OUT_OF_ITERATIONS = 2
    OUT_OF_QUICK_PASSES = 4


def hartigan_wong(space: Geometry, labels: Ints, iter_max: int) -> tuple[int, Ending]:
    """Fill `labels`, and give the number of iterations and how they ended."""
    scratch = np.zeros((2, padded(len(space.sizes))))
    brief = len(labels) * space.centres.size < _BRIEF_PASS
    iterations, ending = (_passes_compiled if brief else _passes)(space, labels, scratch, iter_max)
    return iterations, Ending(ending)


def _passes(space: Geometry, labels: Ints, scratch: Floats, iter_max: int) -> tuple[int, int]:
    n, k = len(labels), len(space.sizes)
    runners_up = np.empty(n, np.int64)
    _nearest_two(space, labels, runners_up, scratch[0])
    recentre(space, labels)
    for size in space.sizes:
        if size == 0:
            if space.doubtful[0]:
                return 0, Ending.CONVERGED.value
            raise RefusalError("empty cluster: try a better set of initial centers")
    # For each cluster, the step of the coming full pass up to which it counts as changed.
    live_until = np.full(k, n + 1)
    steps_at_rest = n - n  # a literal 0 would compile the full pass a second time
    for iteration in range(1, iter_max + 1):
        changed_at = np.zeros(k, np.int64)
        steps_at_rest = _full_pass(
            space, labels, runners_up, scratch, live_until, changed_at, steps_at_rest
        )
        if steps_at_rest == n or space.doubtful[0]:
            return iteration, Ending.CONVERGED.value
        if not _quick_passes(space, labels, runners_up, changed_at):
            return iteration, Ending.OUT_OF_QUICK_PASSES.value
        if k == 2:  # the runner-up is the only other cluster
            return iteration, Ending.CONVERGED.value
        if _renew(live_until, changed_at, n):
            steps_at_rest = 0
    return iter_max + 1, Ending.OUT_OF_ITERATIONS.value


_passes_compiled = compiled(_passes)


@compiled_without_allocation
def _renew(live_until: Ints, changed_at: Ints, n: int) -> bool:
    """Count steps from the next full pass. Tells whether the quick passes changed a cluster."""
    changed = False
    for cluster in range(len(live_until)):
        live_until[cluster] = n + 1 if changed_at[cluster] > n else live_until[cluster] - n
        changed |= changed_at[cluster] > n
    return changed


@inlined
def _leaving(size: float) -> float:
    return size / (size - 1)


@inlined
def _joining(size: float) -> float:
    return size / (size + 1)


@compiled_without_allocation
def _nearest_two(space: Geometry, labels: Ints, runners_up: Ints, distances: Floats) -> None:
    for row in range(len(labels)):
        to_all(space, row, distances)
        first, second = (1, 0) if below(space, distances[1], distances[0]) else (0, 1)
        for cluster in range(2, len(space.sizes)):
            if below(space, distances[cluster], distances[second]):
                nearer = below(space, distances[cluster], distances[first])
                first, second = (cluster, first) if nearer else (first, cluster)
        labels[row], runners_up[row] = first, second


@compiled_without_allocation
def _full_pass(
    space: Geometry,
    labels: Ints,
    runners_up: Ints,
    scratch: Floats,
    live_until: Ints,
    changed_at: Ints,
    steps_at_rest: int,
) -> int:
    """Move each row to its best cluster. Stops once every row in turn has stayed."""
    n, k = len(labels), len(space.sizes)
    distances, joining = scratch[0], scratch[1]
    joining[k:] = np.nan
    for cluster in range(k):
        joining[cluster] = _joining(space.sizes[cluster])
    for row in range(n):
        step, own, runner_up = row + 1, labels[row], runners_up[row]
        steps_at_rest += 1
        if space.sizes[own] > 1:
            to_all(space, row, distances)
            best, cost = runner_up, distances[runner_up] * joining[runner_up]
            for first in range(0, k, WIDTH):
                generous = splat(cost * (1 + 1e-9) + 2 * max(space.slack, 1e-300))
                if not any_below(load(distances, first) * load(joining, first), generous):
                    continue
                for cluster in range(first, min(first + WIDTH, k)):
                    untried = cluster != own and cluster != runner_up
                    live = step < live_until[own] or step < live_until[cluster]
                    if (
                        untried
                        and live
                        and below(space, distances[cluster], cost / joining[cluster])
                    ):
                        best, cost = cluster, distances[cluster] * joining[cluster]
            runners_up[row] = best
            if below(space, cost, distances[own] * _leaving(space.sizes[own])):
                move(space, row, own, best, False)
                labels[row], runners_up[row], steps_at_rest = best, own, 0
                for cluster in (own, best):
                    joining[cluster] = _joining(space.sizes[cluster])
                    live_until[cluster], changed_at[cluster] = n + step, step
        if steps_at_rest == n:
            break
    return steps_at_rest


@compiled_without_allocation
def _quick_passes(space: Geometry, labels: Ints, runners_up: Ints, changed_at: Ints) -> bool:
    """Swap rows to their runners-up until none gains. False if R's limit of steps came first.

    `changed_at` counts steps from the start of the full pass before.
    """
    n = len(labels)
    step = last_move = 0
    while True:
        for row in range(n):
            step += 1
            if step >= QUICK_PASSES * n:
                return False
            own, other = labels[row], runners_up[row]
            if space.sizes[own] > 1 and step < max(changed_at[own], changed_at[other]):
                to_own, to_other = to_two(space, row, own, other)
                saving = to_own * _leaving(space.sizes[own])
                if below(space, to_other, saving / _joining(space.sizes[other])):
                    move(space, row, own, other, False)
                    labels[row], runners_up[row], last_move = other, own, step
                    changed_at[own] = changed_at[other] = n + step
            if step == last_move + n:
                return True
