"""How far two clusterings, or two trees, agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ints
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit
from omiparity.core.memory import require_pairs_fit
from omiparity.scores.alignment import aligned, cluster_codes


@dataclass(frozen=True, eq=False)
class Agreement:
    """The result of :func:`agreement`.

    Attributes
    ----------
    ari, nmi : float
        The adjusted Rand index, and the mutual information over the mean of the two entropies.
    table : DataFrame
        The first clustering's clusters × the second's.
    n_left_out : int
        Rows of the first that lack a label in either.
    """

    ari: float
    nmi: float
    table: pd.DataFrame
    n: int
    n_left_out: int

    @property
    def intersection(self) -> pd.DataFrame:
        """For each row of the table: its size, its largest cell's column and that cell's share."""
        size = self.table.sum(axis=1)
        level = self.table.max(axis=1) / size
        return pd.DataFrame({"size": size, "partner": self.table.idxmax(axis=1), "level": level})


def agreement(first: Any, second: Any) -> Agreement:
    """Compare two labelings (Series, arrays or fits), or a labeling with known classes.

    Examples
    --------
    >>> agreement([1, 1, 2, 2], ["b", "b", "a", "a"]).ari
    1.0
    """
    columns, n_left_out = aligned({"the first labeling": first, "the second labeling": second})
    a, b = columns.values()
    known = a.notna() & b.notna()
    if not known.any():
        raise RefusalError("No row has a label in both labelings.")
    (rows, row_names), (cols, column_names) = cluster_codes(a[known]), cluster_codes(b[known])
    table = cross_counts(rows, cols)
    return Agreement(
        ari=adjusted_rand(table),
        nmi=_normalised_information(table),
        table=pd.DataFrame(table, row_names, column_names),
        n=len(rows),
        n_left_out=n_left_out + len(known) - len(rows),
    )


def pairwise_agreement(labelings: Mapping[Any, Any]) -> pd.DataFrame:
    """One row for each pair of named labelings: ``first``, ``second``, ``n``, ``ari``, ``nmi``."""
    rows = []
    for first, second in combinations(labelings, 2):
        found = agreement(labelings[first], labelings[second])
        rows.append((first, second, found.n, found.ari, found.nmi))
    return pd.DataFrame(rows, columns=["first", "second", "n", "ari", "nmi"])


def cross_counts(rows: Ints, columns: Ints) -> Ints:
    """The contingency table of two labelings that are numbered from 0."""
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    require_pairs_fit(min(height, width), copies=4)
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def adjusted_rand(table: Ints) -> float:
    both, first, second, total = (
        int(np.sum(counts * (counts - 1))) // 2
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    if both == first == second:
        return 1.0
    return 2 * (both * total - first * second) / ((first + second) * total - 2 * first * second)


def _normalised_information(table: Ints) -> float:
    def entropy(counts: Ints) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares))

    separate = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return min(max(2 * (1 - entropy(table) / separate), 0.0), 1.0) if separate else 1.0


def cophenetic_correlation(first: Fit, second: Fit) -> float:
    """Pearson's correlation between the heights at which two trees join each pair of rows.

    The trees are fits with ``merge`` and ``height``. Only the rows that both hold count.
    """
    trees = {"the first tree": first, "the second tree": second}
    heights = [_joining_heights(tree) for tree in trees.values()]
    leaves = {
        name: Fit(labels=np.arange(len(square)), ids=tree.ids)
        for (name, tree), square in zip(trees.items(), heights, strict=True)
    }
    rows = [column.to_numpy() for column in aligned(leaves)[0].values()]
    lower = np.tri(len(rows[0]), k=-1, dtype=bool)
    a, b = (square[np.ix_(own, own)][lower] for square, own in zip(heights, rows, strict=True))
    if not len(a) or np.ptp(a) == 0 or np.ptp(b) == 0:
        raise RefusalError("A tree joins all the shared rows at one height.")
    return float(np.corrcoef(a, b)[0, 1])


def _joining_heights(tree: Fit) -> Floats:
    if not isinstance(tree, Fit) or not {"merge", "height"} <= tree.values.keys():
        raise InputError(f"{tree!r} is not a tree: a fit with merge and height.")
    n = len(tree.values["merge"]) + 1
    require_pairs_fit(n, copies=4)
    square = np.zeros((n, n))
    members = {-row - 1: np.array([row]) for row in range(n)}
    for step, (a, b) in enumerate(np.asarray(tree.values["merge"]).tolist()):
        left, right = members.pop(a), members.pop(b)
        height = np.ravel(tree.values["height"])[step]
        square[np.ix_(left, right)] = square[np.ix_(right, left)] = height
        members[step + 1] = np.concatenate([left, right])
    return square
