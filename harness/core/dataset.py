"""A cohort: its views and what is known of its samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from omiparity.core.errors import InputError, listing
from omiparity.core.precomputed import Kernel


@dataclass(frozen=True, eq=False)
class Dataset:
    """One or more views of the same samples, all indexed by identifier.

    Attributes
    ----------
    views : mapping of str to DataFrame
        Samples × features, preprocessed. Views need not hold the same samples.
    survival : DataFrame or None
        Columns ``time`` and ``event``.
    clinical : DataFrame or None
        One column per clinical variable.
    classes : Series or None
        Known classes.
    notes : tuple of str
        How each file was read, and which samples were left out.
    sources : mapping of str to str
        The SHA-256 of each file that was read.
    kernels : tuple of str
        The views that are precomputed kernels, samples × samples.
    """

    name: str
    views: Mapping[str, pd.DataFrame]
    survival: pd.DataFrame | None = None
    clinical: pd.DataFrame | None = None
    classes: "pd.Series | None" = None
    notes: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    kernels: tuple[str, ...] = ()

    def marked_views(self) -> dict[str, pd.DataFrame | Kernel]:
        """The views as ``op.fit`` takes them, with kernels marked as such."""
        return {
            name: Kernel(view.to_numpy(), list(view.index)) if name in self.kernels else view
            for name, view in self.views.items()
        }

    def joined(self) -> pd.DataFrame:
        """The views side by side, for the samples that all of them hold."""
        if self.kernels:
            raise InputError(f"Kernels have no features to join: {listing(self.kernels)}.")
        return join_views(self.views)


def join_views(views: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Put views side by side, keeping the shared samples in the first view's order."""
    if len(views) == 1:
        return next(iter(views.values()))
    for name, view in views.items():
        if view.index.has_duplicates:
            repeated = listing(view.index[view.index.duplicated()].unique())
            raise InputError(f"View {name!r} repeats identifiers: {repeated}.")
    prefixed = [view.add_prefix(f"{name}:") for name, view in views.items()]
    joined = pd.concat(prefixed, axis=1, join="inner", sort=False)
    if joined.index.empty:
        raise InputError(f"The views {listing(views)} have no sample in common.")
    return joined
