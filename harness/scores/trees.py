"""How far two trees agree, without a matrix of their pairs."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from omiparity.core.arrays import Floats, Ints
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit
from omiparity.scores.alignment import aligned


@dataclass(frozen=True)
class _Drawn:
    """A tree with its leaves in a line. Two leaves join at the latest merge between them.

    Attributes
    ----------
    places : ndarray
        Where each leaf is.
    merges : ndarray
        The merge that joins each place to the next.
    heights : ndarray
        Of each merge, scaled so that the pairs of leaves have mean 0 and sum of squares 1.
    """

    places: Ints
    merges: Ints
    heights: Floats


def cophenetic_correlation(first: Fit, second: Fit) -> float:
    """Pearson's correlation between the heights at which two trees join each pair of rows.

    The trees are fits with ``merge`` and ``height``. Only the rows that both hold count.
    """
    leaves = {"the first tree": _leaves(first), "the second tree": _leaves(second)}
    a, b = map(_drawn, (first, second), aligned(leaves)[0].values())
    in_b = b.places[np.argsort(a.places)]
    joins, total = np.zeros(len(in_b), np.int64), 0.0
    for place, other in enumerate(in_b[:-1].tolist()):
        np.maximum.accumulate(b.merges[other:], out=joins[other + 1 :])
        np.maximum.accumulate(b.merges[:other][::-1], out=joins[:other][::-1])
        ours = a.heights.take(np.maximum.accumulate(a.merges[place:]))
        total += ours.dot(b.heights.take(joins.take(in_b[place + 1 :])))
    return float(np.clip(total, -1, 1))


def _leaves(tree: Fit) -> Fit:
    if not isinstance(tree, Fit) or not {"merge", "height"} <= tree.values.keys():
        raise InputError(f"{tree!r} is not a tree: a fit with merge and height.")
    return Fit(labels=1 + np.arange(len(tree.values["merge"]) + 1), ids=tree.ids)


def _drawn(tree: Fit, rows: Ints) -> _Drawn:
    """Of the leaves `rows` alone, from 1. As in R, leaves are negative: from a list's end."""
    merge, leaves = np.asarray(tree.values["merge"], np.int64), -np.asarray(rows)
    steps = list(enumerate(merge.tolist(), start=1))
    sizes, starts = np.zeros((2, 2 * len(merge) + 2), np.int64)
    sizes[leaves] = 1
    for node, (left, right) in steps:
        sizes[node] = sizes[left] + sizes[right]
    for node, (left, right) in reversed(steps):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    n_pairs = sizes[merge].prod(axis=1)
    used = np.flatnonzero(n_pairs)
    heights = np.ravel(tree.values["height"])[used]
    if not len(used) or np.ptp(heights) == 0:
        raise RefusalError("A tree joins all the shared rows at one height.")
    heights = heights - np.average(heights, weights=n_pairs[used])
    merges = np.argsort(starts[merge[used, 1]])
    return _Drawn(starts[leaves], merges, heights / sqrt(n_pairs[used] @ heights**2))
