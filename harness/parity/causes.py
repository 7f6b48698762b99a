"""Recognises the usual ways in which a port's numbers differ from R's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from omiparity.core.arrays import Floats

_CLOSE = 1e-7
_SINGLE_PRECISION = 1e-5
_LARGEST_N = 100_000


def cause_of_shape(ours: NDArray[Any], theirs: NDArray[Any]) -> str:
    if ours.shape == theirs.shape[::-1]:
        return "it is transposed"
    for square, vector in ((ours, theirs), (theirs, ours)):
        n = len(square)
        if square.shape == (n, n) and vector.shape == (n * (n - 1) // 2,):
            return "one side is a square matrix and the other its condensed triangle"
    return ""


def cause_of_numbers(ours: Floats, theirs: Floats) -> str:
    """A relation between two arrays of one shape that holds for every element, if one does."""
    if np.isnan(ours).all():
        return "every value of the port is NaN"
    if ours.ndim == 2 and ours.shape == ours.shape[::-1] and _is_transposed(ours, theirs):
        return "it is transposed"
    if (np.isnan(ours) != np.isnan(theirs)).any():
        return "the two sides treat missing values differently"
    usable = np.isfinite(ours) & np.isfinite(theirs)
    if not usable.any():
        return ""
    with np.errstate(all="ignore"):
        return _relation(ours[usable], theirs[usable])


def _is_transposed(ours: Floats, theirs: Floats) -> bool:
    return _close(ours.T, theirs) and not _close(ours, theirs)


def _relation(ours: Floats, theirs: Floats) -> str:
    whole = (theirs == np.round(theirs)).all()
    if whole and (ours == theirs - 1).all():
        return "it counts from 0, and R from 1"
    if not whole and _close(ours, theirs, _SINGLE_PRECISION):
        return "it agrees to about 7 digits, as with single precision or an early stop"
    if _close(ours, theirs**2):
        return "it is the square of R's"
    if _close(ours**2, theirs):
        return "it is the square root of R's"
    biggest = np.abs(theirs).argmax()
    factor = float(ours[biggest] / theirs[biggest])
    if factor and np.isfinite(factor) and _close(ours, factor * theirs):
        name = _name_of_factor(factor)
        # Any two single numbers differ by some factor.
        if name or np.count_nonzero(theirs) > 1:
            return f"it is R's times {factor:.10g}{name}"
    if len(ours) > 1 and _close(ours - (shift := ours[0] - theirs[0]), theirs):
        return f"it is R's plus {shift:.10g}"
    if _close(np.abs(ours), np.abs(theirs)):
        return "only signs differ"
    if _close(np.sort(ours), np.sort(theirs)):
        return "the same values stand in another order"
    return ""


def _name_of_factor(factor: float) -> str:
    size = abs(factor)
    if abs(size - 1) < _CLOSE:
        return ", the opposite sign"
    inverse = size < 1
    ratio = 1 / size if inverse else size
    plain = "1/{}" if inverse else "{}"
    bessel = "(n−1)/n" if inverse else "n/(n−1)"
    candidates = (
        (ratio, plain.format("n")),
        (ratio**2, plain.format("√n")),
        (ratio / (ratio - 1), bessel),
        (ratio**2 / (ratio**2 - 1), f"√({bessel})"),
    )
    for n, formula in candidates:
        if 1.5 < n < _LARGEST_N and abs(n - round(n)) < 1e-4:
            return f", which is {formula} for n = {round(n)}"
    return ""


def _close(ours: Floats, theirs: Floats, share: float = _CLOSE) -> bool:
    scale = np.abs(theirs).max(initial=0.0, where=np.isfinite(theirs))
    return bool(np.allclose(ours, theirs, rtol=0, atol=share * scale, equal_nan=True))
