"""Several views of the same samples, kept apart."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ids, Ints, as_floats, ids_of
from omiparity.core.errors import InputError, RefusalError, listing
from omiparity.core.memory import require_pairs_fit
from omiparity.core.precomputed import Distances, Kernel


class View(NamedTuple):
    """Observations or a kernel, and the place of each of its rows among all the samples."""

    data: Floats | Kernel
    rows: Ints

    @property
    def numbers(self) -> Floats:
        return self.data.matrix if isinstance(self.data, Kernel) else self.data


class Views:
    """Views that may be kernels, and may each lack some of the `n` samples.

    Parameters
    ----------
    parts : mapping of str to View
    ids : tuple of str, optional
    """

    def __init__(self, parts: Any, ids: Ids | None = None) -> None:
        self.parts: dict[str, View] = dict(parts)
        self.ids = ids
        self.n = 1 + max(int(view.rows.max()) for view in self.parts.values())

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Views":
        """Match tables and kernels by identifier, or by position if none has any."""
        data = {name: _data(view) for name, view in given.items()}
        named = [view.ids if isinstance(view, Kernel) else ids_of(view) for view in given.values()]
        if not any(named):
            if len({len(one) for one in data.values()}) > 1:
                sizes = listing(f"{name} has {len(one)}" for name, one in data.items())
                raise InputError(f"Views without identifiers differ in rows: {sizes}.")
            return cls({name: View(one, np.arange(len(one))) for name, one in data.items()})
        if not all(named):
            raise InputError("Some views have identifiers and others have none. Give all or none.")
        every = pd.Index(dict.fromkeys(one for ids in named for one in ids or ()))
        parts = {}
        for (name, one), ids in zip(data.items(), named, strict=True):
            own = pd.Index(ids or ())
            if own.has_duplicates:
                repeated = listing(own[own.duplicated()].unique())
                raise InputError(f"View {name!r} repeats identifiers: {repeated}.")
            parts[name] = View(one, every.get_indexer(own).astype(np.int64))
        return cls(parts, tuple(every))

    def __len__(self) -> int:
        return self.n

    @property
    def kernels(self) -> list[str]:
        """The names of the views that are kernels."""
        return [name for name, view in self.parts.items() if isinstance(view.data, Kernel)]

    def subset(self, rows: Ints) -> "Views":
        """The samples `rows` (counted from 0), in that order, without views that hold none."""
        parts = {}
        for name, view in self.parts.items():
            places = np.full(self.n, -1)
            places[view.rows] = np.arange(len(view.rows))
            held = np.flatnonzero(places[rows] >= 0)
            if len(held):
                parts[name] = View(_taken(view.data, places[rows[held]]), held)
        return Views(parts, self.ids and tuple(self.ids[row] for row in rows))

    def shared(self) -> "Views":
        """The samples that every view holds, in the first view's order."""
        counts = np.bincount(np.concatenate([view.rows for view in self.parts.values()]))
        rows = np.flatnonzero(counts == len(self.parts))
        if not len(rows):
            raise InputError(f"The views {listing(self.parts)} have no sample in common.")
        return self.subset(rows)

    def summed_kernel(self) -> Kernel:
        """The kernel of complete views side by side. Observations add their inner products."""
        require_pairs_fit(self.n, copies=4)
        total = np.zeros((self.n, self.n))
        with np.errstate(all="ignore"):
            for view in self.parts.values():
                own = view.numbers
                total += own if isinstance(view.data, Kernel) else own @ own.T
        return Kernel(total, self.ids)

    def require_finite(self, owner: str) -> None:
        for name, view in self.parts.items():
            if not np.isfinite(view.numbers).all():
                row = view.rows[np.isfinite(view.numbers).all(axis=1).argmin()]
                raise RefusalError(
                    f"{owner} cannot take missing or infinite values, the first in row "
                    f"{self.ids[row] if self.ids else row + 1} of view {name!r}."
                )


@np.errstate(all="ignore")
def squared_gaps(kernel: Floats) -> Floats:
    """The n × n squared distances in a kernel's feature space."""
    lengths = kernel.diagonal()
    gaps: Floats = np.add.outer(lengths, lengths)
    gaps -= kernel
    gaps -= kernel
    return np.maximum(gaps, 0.0, out=gaps)


def kernel_distances(kernel: Kernel) -> Distances:
    """The distances in a kernel's feature space."""
    require_pairs_fit(kernel.n, copies=3)
    later = ~np.tri(kernel.n, dtype=bool)
    return Distances(np.sqrt(squared_gaps(kernel.matrix).T[later]), kernel.ids)


def as_matrix(x: Any) -> Floats:
    """Observations as rows × features, with at least one of each."""
    matrix = as_floats(x, "The data")
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"The data must have rows and columns, but its shape is {matrix.shape}.")
    return matrix


def _data(view: Any) -> Floats | Kernel:
    if isinstance(view, Distances):
        raise InputError("A view is observations or a kernel, not distances.")
    return view if isinstance(view, Kernel) else as_matrix(view)


def _taken(data: Floats | Kernel, rows: Ints) -> Floats | Kernel:
    if np.array_equal(rows, np.arange(len(data))):
        return data
    return data.subset(rows) if isinstance(data, Kernel) else data.take(rows, axis=0)
