"""Pearson and cosine distances over pairwise complete columns, in R's extended precision."""

import numpy as np

from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.adapters.numerics.registers import (
    Extended,
    load_extended,
    narrow,
    square_root,
    store,
    widen,
)
from omiparity.core.arrays import Floats
from omiparity.core.compiled import inlined, kernel

_PANEL = 4  # sums that advance together, which fills the x87 registers


@inlined
def _row_moments(a: Floats, b: Floats, centred: bool) -> tuple[Extended, Extended, int]:
    """The centre and the size of `a` where `b` has values too, and their count.

    The size is the standard deviation if `centred`, and else the sum of squares.
    """
    centre, squares, used = widen(0.0), widen(0.0), 0
    for column in range(len(a)):
        if not (np.isnan(a[column]) or np.isnan(b[column])):
            used += 1
            if centred:
                centre += widen(a[column])
            else:
                squares += widen(a[column] * a[column])
    if not centred:
        return centre, squares, used
    centre /= widen(used)
    for column in range(len(a)):
        if not (np.isnan(a[column]) or np.isnan(b[column])):
            gap = widen(a[column]) - centre
            squares += gap * gap
    return centre, square_root(squares / widen(used - 1)), used


@inlined
def _distance(cross: Extended, left: Extended, right: Extended, used: int, centred: bool) -> float:
    if not centred:
        return 1.0 - narrow(cross) / float(np.sqrt(narrow(left) * narrow(right)))
    correlation = narrow(cross / widen(used - 1) / (left * right))
    if used < 2 or not np.isfinite(correlation):
        return np.nan
    return 1.0 - min(max(correlation, -1.0), 1.0)


@inlined
def _any_pair(a: Floats, b: Floats, centred: bool) -> float:
    a_centre, a_size, used = _row_moments(a, b, centred)
    b_centre, b_size, used = _row_moments(b, a, centred)
    cross = widen(0.0)
    for column in range(len(a)):
        if np.isnan(a[column]) or np.isnan(b[column]):
            continue
        # cor multiplies in extended precision; a matrix product only adds in it.
        if centred:
            cross += (widen(a[column]) - a_centre) * (widen(b[column]) - b_centre)
        else:
            cross += widen(a[column] * b[column])
    return _distance(cross, a_size, b_size, used, centred)


@inlined
def _split(values: Floats, centre: Extended, panel: Floats, lane: int) -> None:
    """Keep each deviation as the sum of two doubles, which load faster than one long double."""
    for column in range(len(values)):
        gap = widen(values[column]) - centre
        panel[column, 2 * lane] = narrow(gap)
        panel[column, 2 * lane + 1] = narrow(gap - widen(narrow(gap)))


@inlined
def _with_panel(row: Floats, centre: Extended, panel: Floats, centred: bool, sums: Floats) -> None:
    a = b = c = d = widen(0.0)
    if centred:
        for at in range(len(row)):
            gap = widen(row[at]) - centre
            a += gap * (widen(panel[at, 0]) + widen(panel[at, 1]))
            b += gap * (widen(panel[at, 2]) + widen(panel[at, 3]))
            c += gap * (widen(panel[at, 4]) + widen(panel[at, 5]))
            d += gap * (widen(panel[at, 6]) + widen(panel[at, 7]))
    else:
        for at in range(len(row)):
            a += widen(row[at] * panel[at, 0])
            b += widen(row[at] * panel[at, 2])
            c += widen(row[at] * panel[at, 4])
            d += widen(row[at] * panel[at, 6])
    store(sums, 0, a)
    store(sums, 2, b)
    store(sums, 4, c)
    store(sums, 6, d)


@kernel
def fill_angular(x: Floats, centred: bool, out: Floats, share: int, shares: int) -> None:
    """Fill the condensed `out` for every `shares`-th panel of later rows, from `share` on."""
    n, width = x.shape
    centres, sizes, plain = np.empty(2 * n), np.empty(2 * n), np.empty(n, np.bool_)
    for row in range(n):
        centre, size, used = _row_moments(x[row], x[row], centred)
        store(centres, 2 * row, centre)
        store(sizes, 2 * row, size)
        plain[row] = used == width and 1e-250 < narrow(size) < 1e250  # or a split may lose bits
    panel, sums = np.zeros((width, 2 * _PANEL)), np.empty(2 * _PANEL)
    for start in range(share * _PANEL, n, shares * _PANEL):
        stop = min(start + _PANEL, n)
        for other in range(start, stop):
            if plain[other]:  # x87 is very slow on NaN
                _split(x[other], load_extended(centres, 2 * other), panel, other - start)
        for row in range(stop - 1):
            if plain[row]:
                _with_panel(x[row], load_extended(centres, 2 * row), panel, centred, sums)
            for other in range(max(start, row + 1), stop):
                if plain[row] and plain[other]:
                    own, theirs = load_extended(sizes, 2 * row), load_extended(sizes, 2 * other)
                    cross = load_extended(sums, 2 * (other - start))
                    distance = _distance(cross, own, theirs, width, centred)
                else:
                    distance = _any_pair(x[row], x[other], centred)
                out[pair_offset(n, row) + other] = distance
