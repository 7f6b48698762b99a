"""A method's input, checked and in the one form that every engine gets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.numerics.stream import RStream
from omiparity.adapters.spec import Spec, Takes
from omiparity.core.arrays import Floats, Ids, as_floats, ids_of
from omiparity.core.dataset import Dataset, join_views
from omiparity.core.errors import InputError, RefusalError, listing
from omiparity.core.precomputed import Distances, Kernel


@dataclass(frozen=True, eq=False)
class Problem:
    """Input that a method reads and never changes.

    Attributes
    ----------
    x : ndarray, Distances or Kernel
        An array is rows × features, C-ordered float64, with at least one of each.
    y : ndarray, Categorical or None
        One entry per row: numbers, or classes with sorted levels, which R gets as a factor.
    shared_stream : RStream or None
        The stream that the steps of a chain draw from in turn.
    """

    x: Floats | Distances | Kernel
    ids: Ids | None = None
    features: "pd.Index[Any] | None" = None
    y: "Floats | pd.Categorical | None" = None
    seed: int | None = None
    warnings: tuple[str, ...] = ()
    shared_stream: RStream | None = None

    @property
    def kind(self) -> Takes:
        if isinstance(self.x, np.ndarray):
            return Takes.OBSERVATIONS
        return Takes.DISTANCES if isinstance(self.x, Distances) else Takes.KERNEL

    @property
    def numbers(self) -> Floats:
        """The observations, the kernel's matrix or the condensed distances."""
        if isinstance(self.x, np.ndarray):
            return self.x
        return self.x.condensed if isinstance(self.x, Distances) else self.x.matrix

    @cached_property
    def stream(self) -> RStream:
        """R's random stream, just after ``set.seed(seed)`` or where the last step left it."""
        if self.shared_stream is not None:
            return self.shared_stream
        if self.seed is None:
            raise TypeError("A method that draws random numbers must declare random=True.")
        return RStream(self.seed)

    @property
    def random_state(self) -> int | None:
        """The seed as numpy and scikit-learn take it, which is never negative."""
        return None if self.seed is None else self.seed % 2**32

    def row_name(self, row: int) -> str:
        """A row's identifier, or else its number from 1, for messages."""
        return self.ids[row] if self.ids else str(row + 1)

    def check(self, spec: Spec, owner: str) -> None:
        """Refuse what `spec` does not take."""
        if self.kind not in spec.takes:
            raise InputError(f"{owner} takes {' or '.join(spec.takes)}, not {self.kind}.")
        if spec.supervised and self.y is None:
            raise InputError(f"{owner} is supervised: pass y.")
        if spec.finite and not np.isfinite(self.numbers).all():
            place = ""
            if self.kind is not Takes.DISTANCES:
                row, column = np.argwhere(~np.isfinite(self.numbers))[0]
                feature = column + 1 if self.features is None else self.features[column]
                place = f", the first in row {self.row_name(row)}, column {feature}"
            raise RefusalError(f"{owner} cannot take missing or infinite values{place}.")

    def new_rows(self, new: Any) -> Floats:
        """Check rows to predict or project. A kernel's are new rows × fitted rows."""
        names = self.features
        if self.kind is not Takes.OBSERVATIONS and self.ids is not None:
            names = pd.Index(self.ids)
        if isinstance(new, Dataset | Mapping):
            new = _joined(new.views if isinstance(new, Dataset) else new)
        if isinstance(new, pd.DataFrame) and names is not None and not new.columns.equals(names):
            absent = names.difference(new.columns, sort=False)
            if len(absent):
                raise InputError(f"The new rows lack the columns {listing(absent)}.")
            new = new[names]
        rows = as_floats(new, "The new rows")
        width = self.x.shape[1] if isinstance(self.x, np.ndarray) else self.x.n
        if rows.ndim == 1:
            rows = rows.reshape(-1, 1) if width == 1 else rows.reshape(1, -1)
        if rows.ndim != 2 or rows.shape[1] != width or len(rows) == 0:
            raise InputError(f"The new rows must have {width} columns, not shape {rows.shape}.")
        return rows


def as_problem(x: Any, y: Any = None, seed: int | None = None) -> Problem:
    """Convert anything that ``op.fit`` takes. Several views are put side by side."""
    if isinstance(x, Problem):
        return x if y is None else replace(x, y=_targets(y, x.ids, len(x.x)))
    if isinstance(x, Distances | Kernel):
        return Problem(x, x.ids, y=_targets(y, x.ids, x.n), seed=seed)
    warnings: tuple[str, ...] = ()
    if isinstance(x, Dataset | Mapping):
        views = x.views if isinstance(x, Dataset) else x
        x = _joined(views)
        every = dict.fromkeys(name for view in views.values() for name in ids_of(view) or ())
        kept = set(ids_of(x) or ())
        if lost := [name for name in every if name not in kept]:
            warnings = (f"{len(lost)} samples lack a view and were left out: {listing(lost)}.",)
    elif hasattr(x, "to_df"):  # AnnData
        x = x.to_df()
    matrix = _matrix(x)
    ids = ids_of(x)
    features = x.columns if isinstance(x, pd.DataFrame) else None
    return Problem(matrix, ids, features, _targets(y, ids, len(matrix)), seed, warnings)


def _matrix(x: Any) -> Floats:
    matrix = as_floats(x, "The data")
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"The data must have rows and columns, but its shape is {matrix.shape}.")
    return matrix


def _joined(views: Mapping[str, Any]) -> pd.DataFrame | Floats:
    if not views:
        raise InputError("There are no views.")
    indexed = [isinstance(view, pd.DataFrame | pd.Series) for view in views.values()]
    if all(indexed):
        return join_views({name: pd.DataFrame(view) for name, view in views.items()})
    if any(indexed):
        raise InputError("Some views have identifiers and others have none. Give all or none.")
    matrices = [_matrix(view) for view in views.values()]
    if len({len(matrix) for matrix in matrices}) > 1:
        raise InputError(
            f"Views without identifiers differ in rows: {listing(map(len, matrices))}."
        )
    return np.hstack(matrices)


def _targets(y: Any, ids: Ids | None, n: int) -> "Floats | pd.Categorical | None":
    if y is None:
        return None
    y_ids = ids_of(y)
    if ids is not None and y_ids is not None and y_ids != ids:
        if len(set(y_ids)) < len(y_ids):
            raise InputError("y repeats identifiers.")
        rows = pd.Index(y_ids).get_indexer(pd.Index(ids))
        if (rows < 0).any():
            raise InputError(f"y has no entry for {listing(np.array(ids)[rows < 0])}.")
        y = y.iloc[rows]
    if np.ndim(y) == 0 or len(y) != n:
        raise InputError(f"y must have one entry for each of the {n} rows.")
    if np.ndim(y) == 1 and pd.Series(y).dtype.kind not in "biuf":
        return pd.Categorical(y).remove_unused_categories()
    return as_floats(y, "y")
