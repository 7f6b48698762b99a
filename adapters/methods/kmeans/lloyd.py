"""The algorithms that move each row to its nearest centre: Lloyd's and MacQueen's.

Both return the number of passes, which is `iter_max` + 1 if the labels did not settle.
"""

import numpy as np

from omiparity.adapters.methods.kmeans.geometry import (
    Geometry,
    below,
    move,
    padded,
    recentre,
    to_all,
)
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled_without_allocation


def lloyd(space: Geometry, labels: Ints, iter_max: int) -> int:
    """Centres move after each pass."""
    labels[:] = -1
    for passes in range(1, iter_max + 1):
        if not _relabel(space, labels, np.zeros(padded(len(space.sizes))), False):
            return passes
        recentre(space, labels)
    return iter_max + 1


def macqueen(space: Geometry, labels: Ints, iter_max: int) -> int:
    """After a first assignment, centres move with each row."""
    lloyd(space, labels, 1)
    for passes in range(1, iter_max + 1):
        if not _relabel(space, labels, np.zeros(padded(len(space.sizes))), True):
            return passes
    return iter_max + 1


@compiled_without_allocation
def _relabel(space: Geometry, labels: Ints, distances: Floats, move_centres: bool) -> bool:
    changed = False
    for row in range(len(labels)):
        to_all(space, row, distances)
        nearest, smallest = 0, np.inf
        for cluster in range(len(space.sizes)):
            if below(space, distances[cluster], smallest):
                nearest, smallest = cluster, distances[cluster]
        if nearest != labels[row]:
            if move_centres:
                move(space, row, labels[row], nearest, move_centres)
            labels[row], changed = nearest, True
    return changed
