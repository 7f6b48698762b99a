"""Compares one field's elements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from omiparity.core.arrays import Bools, Floats
from omiparity.core.precomputed import Distances, Kernel
from omiparity.core.verdict import Verdict
from omiparity.parity.causes import cause_of_numbers, cause_of_shape


@dataclass(frozen=True)
class FieldResult:
    """How one field compares.

    Attributes
    ----------
    difference : float
        The largest gap after alignment, as a share of the reference's largest finite value (for
        p-values, of each value). For a partition or a tree, the share of rows or merges that
        disagree. Infinite where shapes or missing values disagree.
    freedom : str
        The named freedom under which the field is equivalent.
    detail : str
        The first place that differs.
    cause : str
        A known kind of fault that would explain the difference.
    tie : str
        Whether a tie lies at that place, where that can be told.
    place : int or None
        That first place from 0: a flat index, a partition's row or a tree's merge.
    informative : bool
        Whether any value that is not missing was compared.
    other_shape : tuple of int or None
        The port's shape, if it is not the reference's.
    """

    name: str
    verdict: Verdict
    difference: float = 0.0
    freedom: str = ""
    detail: str = ""
    cause: str = ""
    tie: str = ""
    place: int | None = None
    informative: bool = True
    other_shape: tuple[int, ...] | None = None


def differs(name: str, detail: str, difference: float = np.inf, **more: Any) -> FieldResult:
    return FieldResult(name, Verdict.DIFFERENT, difference, detail=detail, **more)


def as_array(value: Any) -> tuple[NDArray[Any], bool]:
    """Floats with NaN, or else objects with None, and whether they are to be matched exactly."""
    if isinstance(value, Distances | Kernel):
        return value.condensed if isinstance(value, Distances) else value.matrix, False
    if hasattr(value, "toarray"):
        return as_array(value.toarray())
    if isinstance(value, np.ma.MaskedArray):
        array, exact = as_array(value.data)
        return np.where(np.ma.getmaskarray(value).reshape(array.shape), np.nan, array), exact
    if isinstance(value, pd.Series | pd.api.extensions.ExtensionArray):
        if isinstance(value.dtype, pd.CategoricalDtype):
            return _as_text(np.asarray(pd.Series(value).astype(object))), True
        if value.dtype.kind in "biu":
            return value.to_numpy(np.float64, na_value=np.nan), True
    array = np.atleast_1d(np.asarray(value))
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False), array.dtype.kind != "f"
    present = array[~pd.isna(array)].tolist()
    if all(isinstance(item, int | float | np.number | np.bool_) for item in present):
        exact = not any(isinstance(item, float | np.floating) for item in present)
        return np.where(pd.isna(array), np.nan, array.astype(object)).astype(np.float64), exact
    return _as_text(array), True


def _as_text(array: NDArray[Any]) -> NDArray[Any]:
    """R's levels are text, so the level "1" is the number 1."""
    text = [
        None if pd.isna(item) else f"{item:.15g}" if isinstance(item, float) else str(item)
        for item in array.ravel().tolist()
    ]
    return np.array(text, dtype=object).reshape(array.shape)


def largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0.0, where=np.isfinite(values)))


def compare_elements(
    name: str, port: Any, reference: Any, tolerance: float, *, one_by_one: bool = False
) -> FieldResult:
    """Compare two vectors or matrices, and their names where both have them."""
    if mismatch := _other_names(port, reference):
        return differs(name, mismatch)
    ours, (theirs, exact) = as_array(port)[0], as_array(reference)
    if ours.squeeze().shape != theirs.squeeze().shape:
        detail = f"the shape is {ours.shape}, and R's is {theirs.shape}"
        return differs(name, detail, cause=cause_of_shape(ours, theirs), other_shape=ours.shape)
    ours = ours.reshape(theirs.shape)
    if object in (ours.dtype, theirs.dtype):
        ours, theirs = _as_text(ours), _as_text(theirs)
        if (unequal := ours != theirs).any():
            return _first_difference(name, ours, theirs, unequal, float(unequal.mean()), "")
        return FieldResult(name, Verdict.IDENTICAL, informative=bool(pd.notna(theirs).any()))

    informative = bool((~np.isnan(theirs)).any())
    equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    if equal.all():
        same_zeros = (np.signbit(ours) == np.signbit(theirs))[theirs == 0].all()
        verdict = Verdict.IDENTICAL if same_zeros else Verdict.EQUIVALENT
        return FieldResult(name, verdict, informative=informative)
    with np.errstate(all="ignore"):
        gaps = np.abs(ours - theirs) / (np.abs(theirs) if one_by_one else largest(theirs))
    gaps = np.where(equal, 0.0, np.where(np.isnan(gaps), np.inf, gaps))
    beyond = ~equal if exact else gaps > tolerance
    if beyond.any():
        cause = cause_of_numbers(ours, theirs)
        return _first_difference(name, ours, theirs, beyond, float(gaps.max()), cause)
    return FieldResult(name, Verdict.EQUIVALENT, float(gaps.max()), informative=informative)


def _other_names(port: Any, reference: Any) -> str:
    named = pd.Series | pd.DataFrame
    if not (isinstance(port, named) and isinstance(reference, named)):
        return ""
    for ours, theirs in zip(port.axes, reference.axes, strict=False):
        if isinstance(ours, pd.RangeIndex) or isinstance(theirs, pd.RangeIndex):
            continue
        for place, (our, their) in enumerate(zip(ours, theirs, strict=False)):
            if str(our) != str(their):
                return f"name {place + 1} is {our!r}, and R's is {their!r}"
    return ""


def _first_difference(
    name: str, ours: NDArray[Any], theirs: NDArray[Any], beyond: Bools, size: float, cause: str
) -> FieldResult:
    place = int(beyond.argmax())
    index = ", ".join(str(axis + 1) for axis in np.unravel_index(place, beyond.shape))
    our, their = (_shown(side.ravel()[place]) for side in (ours, theirs))
    detail = f"it is {our}, and R's is {their}"
    if beyond.size > 1:
        detail = f"[{index}] is {our}, and R's is {their} ({beyond.sum()} of {beyond.size} differ)"
    return differs(name, detail, difference=size, cause=cause, place=place)


def _shown(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else repr(value)
