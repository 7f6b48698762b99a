"""Aligns embeddings: each axis may flip, and turn inside a repeated or zero eigenvalue."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from omiparity.core.arrays import Bools, Floats
from omiparity.core.verdict import Verdict
from omiparity.parity.fields import FieldResult, as_array, compare_elements, largest

# Coordinates along a zero eigenvalue are square roots of rounding errors.
_NOISE = 1e-6


@dataclass(frozen=True)
class Alignment:
    """One turn of the port's axes, which all of its fields must share."""

    turn: Floats
    free: Bools  # axes on which both sides have nothing but noise
    freedom: str

    def compare(self, name: str, port: Any, reference: Any, tolerance: float) -> FieldResult:
        plain = compare_elements(name, port, reference, tolerance)
        pair = _padded(port, reference, len(self.turn), self.free)
        untouched = plain.verdict is Verdict.IDENTICAL and self.is_still
        if not self.freedom or pair is None or untouched:
            return plain
        ours, theirs = pair
        with np.errstate(all="ignore"):
            aligned = np.where(self.free, theirs, ours @ self.turn)
        result = compare_elements(name, aligned, theirs, tolerance)
        if result.verdict.passes:
            return replace(result, verdict=Verdict.EQUIVALENT, freedom=self.freedom)
        return result

    @property
    def is_still(self) -> bool:
        return bool((self.turn == np.eye(len(self.turn))).all())


def align(port: Any, reference: Any, spectrum: Floats | None, tolerance: float) -> Alignment:
    """Find the turn that takes the port's embedding to the reference's."""
    width = max(_columns(port).shape[1], _columns(reference).shape[1])
    turn, free = np.eye(width), np.zeros(width, bool)
    blocks = np.arange(width)
    if spectrum is not None and len(spectrum) >= width:
        resolution = tolerance * largest(spectrum)
        free = np.abs(spectrum[:width]) <= resolution
        blocks = np.cumsum(np.r_[0, np.abs(np.diff(spectrum[:width])) > resolution])
    pair = _padded(port, reference, width, free)
    if pair is None or not np.isfinite(pair).all():
        return Alignment(turn, free, "")
    ours, theirs = pair
    scale = largest(theirs) or 1.0
    ours, theirs = ours / scale, theirs / scale
    free &= np.maximum(np.abs(ours).max(axis=0), np.abs(theirs).max(axis=0)) <= _NOISE
    freedoms = ["directions inside a zero eigenvalue"] if free.any() else []
    for block in np.unique(blocks[~free]):
        axes = np.flatnonzero((blocks == block) & ~free)
        if len(axes) > 1:
            turn[np.ix_(axes, axes)] = orthogonal_procrustes(ours[:, axes], theirs[:, axes])[0]
            freedoms.append("directions inside a repeated eigenvalue")
        elif ours[:, axes[0]] @ theirs[:, axes[0]] < 0:
            turn[axes[0], axes[0]] = -1
            freedoms.append("axis sign")
    return Alignment(turn, free, ", ".join(dict.fromkeys(freedoms)))


def _columns(value: Any) -> Floats:
    array = as_array(value)[0]
    return array[:, None] if array.ndim == 1 else array


def _padded(port: Any, reference: Any, width: int, free: Bools) -> tuple[Floats, Floats] | None:
    """Both sides at `width` axes. Rounding decides whether R keeps a zero eigenvalue's axis."""
    ours, theirs = _columns(port), _columns(reference)
    for side in (ours, theirs):
        if side.ndim != 2 or side.dtype == object or len(side) != len(theirs) or side.size == 0:
            return None
        if side.shape[1] > width or not free[side.shape[1] :].all():
            return None
    ours, theirs = (np.pad(side, ((0, 0), (0, width - side.shape[1]))) for side in (ours, theirs))
    return ours, theirs
