"""A method's input, checked and in the one form that every engine gets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.spec import Spec, Takes
from omiparity.core.arrays import Floats, Ids, as_floats, ids_of
from omiparity.core.dataset import Dataset, join_views
from omiparity.core.errors import InputError, RefusalError, listing
from omiparity.core.precomputed import Distances, Kernel
from omiparity.core.stream import RStream
from omiparity.core.views import View, Views, as_matrix, kernel_distances


@dataclass(frozen=True, eq=False)
class Problem:
    """Input that a method reads and never changes.

    Attributes
    ----------
    x : ndarray, Distances, Kernel or Views
        An array is rows × features, C-ordered float64, with at least one of each.
    y : ndarray, Categorical or None
        One entry per row: numbers, or classes with sorted levels, which R gets as a factor.
    shared_stream : RStream or None
        The stream that the steps of a chain draw from in turn.
    view_of : mapping or None
        The view of each feature, where `x` is views side by side.
    apart : tuple or None
        Views of which some are kernels or lack samples, and the numbers that stand for them in
        `x`. Once `x` holds other numbers, they no longer apply.
    """

    x: Floats | Distances | Kernel | Views
    ids: Ids | None = None
    features: "pd.Index[Any] | None" = None
    y: "Floats | pd.Categorical | None" = None
    seed: int | None = None
    warnings: tuple[str, ...] = ()
    shared_stream: RStream | None = None
    view_of: Mapping[Any, str] | None = None
    apart: tuple[Views, Floats] | None = None

    @property
    def kind(self) -> Takes:
        if isinstance(self.x, np.ndarray):
            return Takes.OBSERVATIONS
        if isinstance(self.x, Views):
            return Takes.VIEWS
        return Takes.DISTANCES if isinstance(self.x, Distances) else Takes.KERNEL

    @property
    def numbers(self) -> Floats:
        """The observations, the kernel's matrix or the condensed distances."""
        if isinstance(self.x, np.ndarray):
            return self.x
        if isinstance(self.x, Views):
            raise InputError("These views cannot be put side by side.")
        return self.x.condensed if isinstance(self.x, Distances) else self.x.matrix

    @cached_property
    def views(self) -> Views:
        """The input view by view. A lone matrix or kernel is one view."""
        x, rows = self.x, np.arange(len(self.x))
        if isinstance(x, Views):
            return x
        if isinstance(x, Distances):
            raise InputError("Distances have no views.")
        if isinstance(x, Kernel) or self.view_of is None or self.features is None:
            return Views({"x": View(x, rows)}, self.ids)
        places, names = pd.factorize(np.array([self.view_of[one] for one in self.features], object))
        parts = (View(x.compress(places == at, axis=1), rows) for at in range(len(names)))
        return Views(zip(names, parts, strict=True), self.ids)

    def posed_for(self, spec: Spec, owner: str) -> "Problem":
        """Kernels, and the samples that lack a view, in the form that `spec` takes them."""
        if self.apart is None:
            return self
        views, standing_in = self.apart
        problem = replace(self, apart=None)
        same = standing_in is self.numbers or np.array_equal(standing_in, self.numbers, True)
        if not same:
            return problem
        if spec.partial_views:
            return Problem(views, views.ids, seed=self.seed, shared_stream=self.shared_stream)
        if not views.kernels:
            return problem
        if Takes.VIEWS in spec.takes and Takes.KERNEL in spec.takes:
            return replace(problem, x=views.shared())
        if len(views.kernels) < len(views.parts):
            raise RefusalError(f"{owner} cannot take a mixture of kernels and features.")
        if Takes.KERNEL in spec.takes:
            return replace(problem, x=views.shared().summed_kernel())
        if Takes.DISTANCES not in spec.takes:
            raise InputError(f"{owner} needs features, and {listing(views.kernels)} hold kernels.")
        return problem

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

    def in_row_order(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Parameters that name the rows, such as a Series of weights, follow the rows' order."""
        ordered = dict(params)
        for name, value in params.items():
            own = ids_of(value)
            if not (own and self.ids) or own == self.ids or isinstance(value.index, pd.RangeIndex):
                continue
            if len(own) == len(self.ids) == len(set(own)) and set(own) == set(self.ids):
                ordered[name] = value.iloc[pd.Index(own).get_indexer(pd.Index(self.ids))]
            elif len(own) == len(self.ids) and not set(own).isdisjoint(self.ids):
                raise InputError(f"{name} names some rows of the data, but not each of them once.")
        return ordered

    def row_name(self, row: int) -> str:
        """A row's identifier, or else its number from 1, for messages."""
        return self.ids[row] if self.ids else str(row + 1)

    def check(self, spec: Spec, owner: str) -> None:
        """Refuse what `spec` does not take."""
        divisible = self.kind is Takes.OBSERVATIONS and Takes.VIEWS in spec.takes
        if self.kind not in spec.takes and not divisible:
            raise InputError(f"{owner} takes {' or '.join(spec.takes)}, not {self.kind}.")
        if spec.supervised and self.y is None:
            raise InputError(f"{owner} is supervised: pass y.")
        if isinstance(self.x, Views):
            self.x.require_finite(owner)
        elif spec.finite and not np.isfinite(self.numbers).all():
            place = ""
            if self.kind is not Takes.DISTANCES:
                row, column = np.argwhere(~np.isfinite(self.numbers))[0]
                feature = column + 1 if self.features is None else self.features[column]
                place = f", the first in row {self.row_name(row)}, column {feature}"
            raise RefusalError(f"{owner} cannot take missing or infinite values{place}.")

    def new_rows(self, new: Any) -> Floats:
        """Check rows to predict or project. A kernel's are new rows × fitted rows."""
        names = self.features if self.ids else None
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
    """Convert anything that ``op.fit`` takes. See also `Problem.posed_for`."""
    if isinstance(x, Problem):
        return x if y is None else replace(x, y=_targets(y, x.ids, len(x.x)))
    if isinstance(x, Distances | Kernel):
        return Problem(x, x.ids, y=_targets(y, x.ids, x.n), seed=seed)
    if isinstance(x, Dataset | Mapping):
        problem = _of_views(x.marked_views() if isinstance(x, Dataset) else x)
        return replace(problem, y=_targets(y, problem.ids, len(problem.x)), seed=seed)
    if hasattr(x, "to_df"):  # AnnData
        x = x.to_df()
    matrix, ids = as_matrix(x), ids_of(x)
    features = x.columns if isinstance(x, pd.DataFrame) else None
    return Problem(matrix, ids, features, _targets(y, ids, len(matrix)), seed)


def _of_views(given: Mapping[str, Any]) -> Problem:
    """Features side by side, or the distances that kernels imply, for the shared samples."""
    views = None
    if any(isinstance(view, Kernel | Distances) for view in given.values()):
        views = Views.of(given)
        distances = kernel_distances(views.shared().summed_kernel())
        problem = Problem(distances, distances.ids)
    else:
        problem = as_problem(_joined(given))
        widths = [int(np.prod(np.shape(view)[1:])) for view in given.values()]
        features = problem.features
        if features is None and len(given) > 1:
            features = pd.RangeIndex(1, sum(widths) + 1)
        if features is not None:
            owners = np.repeat(np.array(list(given), object), widths).tolist()
            view_of = dict(zip(features.tolist(), owners, strict=True))
            problem = replace(problem, features=features, view_of=view_of)
        if any(len(view) > len(problem.x) for view in given.values() if ids_of(view)):
            views = Views.of(given)
    if views is None:
        return problem
    kept = set(problem.ids or ())
    lost = [name for name in views.ids or () if name not in kept]
    warning = f"Samples that lack a view were left out ({len(lost)}): {listing(lost)}."
    return replace(problem, warnings=(warning,) * bool(lost), apart=(views, problem.numbers))


def _joined(views: Mapping[str, Any]) -> pd.DataFrame | Floats:
    if not views:
        raise InputError("There are no views.")
    indexed = [isinstance(view, pd.DataFrame | pd.Series) for view in views.values()]
    if all(indexed):
        return join_views({name: pd.DataFrame(view) for name, view in views.items()})
    if any(indexed):
        raise InputError("Some views have identifiers and others have none. Give all or none.")
    matrices = [as_matrix(view) for view in views.values()]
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
