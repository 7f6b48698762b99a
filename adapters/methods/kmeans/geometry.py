"""Squared distances from rows to cluster centres, kept up to date as rows move.

There are two representations. *Coordinates* follow R's arithmetic to the last bit. *Inner
products* cost nothing per feature, but round otherwise; a comparison that they cannot settle by
more than `slack` marks the run as doubtful, and it is then repeated in coordinates.
"""

from typing import NamedTuple

import numpy as np

from omiparity.adapters.numerics.registers import WIDTH, load, multiply_add, splat, store
from omiparity.core.arrays import Bools, Floats, Ints
from omiparity.core.compiled import compiled_without_allocation, inlined

EXACT = -1.0


class Geometry(NamedTuple):
    rows: Floats  # coordinates, or the Gram matrix
    centres: Floats  # coordinates, or each cluster's summed inner products with every row
    columns: Floats  # coordinates only: the centres transposed, padded to whole vectors
    norms: Floats  # inner products only: each cluster's summed inner products with itself
    sizes: Floats
    slack: float  # EXACT for coordinates
    doubtful: Bools


def in_coordinates(x: Floats, centres: Floats) -> Geometry:
    k, width = centres.shape
    columns = np.zeros((width, padded(k)))
    columns[:, :k] = centres.T
    return Geometry(x, centres.copy(), columns, np.empty(0), np.ones(k), EXACT, np.zeros(1, bool))


def in_inner_products(gram: Floats, slack: float, starts: Ints) -> Geometry:
    norms, sizes = gram[starts, starts], np.ones(len(starts))
    return Geometry(gram, gram[starts], np.empty((0, 0)), norms, sizes, slack, np.zeros(1, bool))


def padded(k: int) -> int:
    return -(-k // WIDTH) * WIDTH


@inlined
def below(space: Geometry, a: float, b: float) -> bool:
    if abs(a - b) <= space.slack:
        space.doubtful[0] = True
    return a < b


@inlined
def _from_products(space: Geometry, row: int, cluster: int) -> float:
    size = space.sizes[cluster]
    to_centre = (space.norms[cluster] / size - 2 * space.centres[cluster, row]) / size
    return float(space.rows[row, row] + to_centre)


@inlined
def to_two(space: Geometry, row: int, a: int, b: int) -> tuple[float, float]:
    if space.slack != EXACT:
        return _from_products(space, row, a), _from_products(space, row, b)
    to_a = to_b = 0.0
    for column in range(space.rows.shape[1]):
        from_a = space.rows[row, column] - space.centres[a, column]
        from_b = space.rows[row, column] - space.centres[b, column]
        to_a = multiply_add(from_a, from_a, to_a)
        to_b = multiply_add(from_b, from_b, to_b)
    return to_a, to_b


@inlined
def to_all(space: Geometry, row: int, out: Floats) -> None:
    if space.slack != EXACT:
        for cluster in range(len(space.sizes)):
            out[cluster] = _from_products(space, row, cluster)
        return
    for first in range(0, len(out), WIDTH):
        total = splat(0.0)
        for column in range(space.rows.shape[1]):
            gap = splat(space.rows[row, column]) - load(space.columns, column * len(out) + first)
            total = multiply_add(gap, gap, total)
        store(out, first, total)


@compiled_without_allocation
def move(space: Geometry, row: int, source: int, target: int, by_correction: bool) -> None:
    """Move `row` between clusters. R's algorithms update a mean in two ways, which round apart."""
    values, leaving, joining = space.rows[row], space.centres[source], space.centres[target]
    before_source, before_target = space.sizes[source], space.sizes[target]
    after_source, after_target = before_source - 1, before_target + 1
    space.sizes[source], space.sizes[target] = after_source, after_target
    if space.slack != EXACT:
        space.norms[source] += values[row] - 2 * leaving[row]
        space.norms[target] += values[row] + 2 * joining[row]
        for other in range(len(values)):
            leaving[other] -= values[other]
            joining[other] += values[other]
        return
    if by_correction:
        for column in range(len(values)):
            leaving[column] += (leaving[column] - values[column]) / after_source
            joining[column] += (values[column] - joining[column]) / after_target
    else:
        for column in range(len(values)):
            value = values[column]
            leaving[column] = multiply_add(leaving[column], before_source, -value) / after_source
            joining[column] = multiply_add(joining[column], before_target, value) / after_target
    for column in range(len(values)):
        space.columns[column, source] = leaving[column]
        space.columns[column, target] = joining[column]


@compiled_without_allocation
def recentre(space: Geometry, labels: Ints) -> None:
    """Compute every centre anew. An empty cluster's is NaN, as in R."""
    k, width = space.centres.shape
    space.centres[:] = 0.0
    space.sizes[:] = 0.0
    space.norms[:] = 0.0
    for row in range(len(labels)):
        values, centre = space.rows[row], space.centres[labels[row]]
        space.sizes[labels[row]] += 1
        for column in range(width):
            centre[column] += values[column]
    if space.slack != EXACT:
        for row in range(len(labels)):
            space.norms[labels[row]] += space.centres[labels[row], row]
        return
    for cluster in range(k):
        for column in range(width):
            space.centres[cluster, column] /= space.sizes[cluster]
            space.columns[column, cluster] = space.centres[cluster, column]
