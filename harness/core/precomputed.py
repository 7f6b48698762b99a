"""Marks for input that is not observations: distances and kernels."""

from collections.abc import Sequence
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ids, Ints, as_floats, ids_of
from omiparity.core.errors import InputError

_ROUNDING = 1e-8


class Distances:
    """Precomputed distances between rows, as R's ``as.dist`` marks them.

    Parameters
    ----------
    d : array or DataFrame
        A symmetric matrix with a zero diagonal, or the vector that R's ``dist`` and SciPy's
        ``pdist`` give. Of a matrix, the lower triangle is used, as in R.
    ids : sequence of str, optional
        Row identifiers. A DataFrame's index by default.
    """

    def __init__(self, d: Any, ids: Sequence[str] | None = None) -> None:
        if np.ndim(d) == 1:
            self.condensed = as_floats(d, "Distances")
            self.n = (1 + isqrt(1 + 8 * self.condensed.size)) // 2
            if self.n * (self.n - 1) // 2 != self.condensed.size:
                raise InputError(f"{self.condensed.size} distances are not the pairs of n rows.")
            self.ids = _checked_ids(ids, self.n)
            return
        square = _symmetric(d, "Distances")
        if (np.abs(square.diagonal()) > _ROUNDING * _largest(square)).any():
            raise InputError("Distances must have a zero diagonal. Is this a similarity matrix?")
        self.n = len(square)
        self.condensed = square.T[~np.tri(self.n, dtype=bool)]
        self.ids = _checked_ids(ids, self.n, ids_of(d))

    def __len__(self) -> int:
        return self.n

    def square(self) -> Floats:
        """The full n × n matrix."""
        from scipy.spatial.distance import squareform

        return squareform(self.condensed, checks=False)

    def subset(self, rows: Ints) -> "Distances":
        """The distances among `rows` (counted from 0), in that order."""
        return Distances(self.square().take(rows, 0).take(rows, 1), _taken(self.ids, rows))


class Kernel:
    """A precomputed kernel between rows, as kernlab's ``as.kernelMatrix`` marks it.

    Parameters
    ----------
    k : array or DataFrame
        A symmetric matrix.
    ids : sequence of str, optional
        Row identifiers. A DataFrame's index by default.
    """

    def __init__(self, k: Any, ids: Sequence[str] | None = None) -> None:
        self.matrix = _symmetric(k, "A kernel")
        self.n = len(self.matrix)
        self.ids = _checked_ids(ids, self.n, ids_of(k))

    def __len__(self) -> int:
        return self.n

    def subset(self, rows: Ints) -> "Kernel":
        """The kernel among `rows` (counted from 0), in that order."""
        return Kernel(self.matrix.take(rows, 0).take(rows, 1), _taken(self.ids, rows))


def _symmetric(values: Any, what: str) -> Floats:
    if isinstance(values, pd.DataFrame) and set(values.index) == set(values.columns):
        values = values if values.index.equals(values.columns) else values[values.index]
    square = as_floats(values, what)
    if square.ndim != 2 or square.shape[0] != square.shape[1] or square.size == 0:
        raise InputError(f"{what} must be a square matrix, not of shape {square.shape}.")
    if not np.array_equal(square, square.T):
        tolerance = _ROUNDING * _largest(square)
        unequal = ~np.isclose(square, square.T, rtol=0, atol=tolerance, equal_nan=True)
        if unequal.any():
            row, column = np.argwhere(unequal)[0] + 1
            raise InputError(
                f"{what} must be symmetric, but [{row}, {column}] is not [{column}, {row}]."
            )
    return square


def _largest(square: Floats) -> float:
    return float(np.abs(square).max(initial=0.0, where=np.isfinite(square)))


def _checked_ids(ids: Sequence[str] | None, n: int, own: Ids | None = None) -> Ids | None:
    if ids is None:
        return own
    if len(ids) != n:
        raise InputError(f"There are {len(ids)} identifiers for {n} rows.")
    given = tuple(map(str, ids))
    if own and given != own and set(given) == set(own):
        raise InputError("ids has the table's own identifiers in another order. Leave it out.")
    return given


def _taken(ids: Ids | None, rows: Ints) -> Ids | None:
    return None if ids is None else tuple(ids[row] for row in rows)
