"""Distances between rows with the same bits as R's, so that ties are R's ties."""

import numpy as np

from omiparity.adapters.numerics.correlation import fill_angular
from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.adapters.numerics.registers import (
    WIDTH,
    Lanes,
    if_below,
    larger,
    load,
    magnitude,
    multiply_add,
    splat,
    store,
)
from omiparity.core.arrays import Floats
from omiparity.core.compiled import compiled, inlined, n_threads, threaded_map
from omiparity.core.memory import require_pairs_fit

_DIST_METRICS = ("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
_EUCLIDEAN, _MAXIMUM, _MANHATTAN, _CANBERRA, _BINARY = range(5)
_SMALLEST_NORMAL, _LARGEST = np.finfo(np.float64).tiny, np.finfo(np.float64).max
_ROWS = 4  # with a panel of WIDTH rows, these fill the vector registers
_CACHED_VALUES = 16_384


def dist(x: Floats, metric: str = "euclidean", p: float = 2.0) -> Floats:
    """R's ``dist(x, metric, p=p)`` as a condensed vector, NaN where two rows share no value."""
    n, width = x.shape
    require_pairs_fit(n, copies=0.5)
    out = np.empty(n * (n - 1) // 2)
    finite = bool(np.isfinite(x).all())
    shares = n_threads()

    def fill(share: int) -> None:
        if metric not in _DIST_METRICS:
            fill_angular(x, metric == "pearson", out, share, shares)
        elif (code := _DIST_METRICS.index(metric)) <= _CANBERRA:
            _fill_in_tiles(x, code, finite and code != _CANBERRA, out, share, shares)
        else:
            _fill_by_pair(x, code == _BINARY, float(p), out, share, shares)

    threaded_map(fill, range(shares), work=out.size * width)
    return out


@inlined
def _accumulate(total: Lanes, gap: Lanes, metric: int) -> Lanes:
    if metric == _EUCLIDEAN:
        return multiply_add(gap, gap, total)
    return larger(total, magnitude(gap)) if metric == _MAXIMUM else total + magnitude(gap)


@inlined
def _tile(x: Floats, row: int, panels: Floats, panel: int, metric: int, sums: Floats) -> None:
    last = len(x) - 1
    second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    a = b = c = d = splat(0.0)
    for column in range(x.shape[1]):
        others = load(panels, (panel * x.shape[1] + column) * WIDTH)
        a = _accumulate(a, splat(x[row, column]) - others, metric)
        b = _accumulate(b, splat(x[second, column]) - others, metric)
        c = _accumulate(c, splat(x[third, column]) - others, metric)
        d = _accumulate(d, splat(x[fourth, column]) - others, metric)
    store(sums, panel * WIDTH, a)
    store(sums, panel * WIDTH + sums.shape[1], b)
    store(sums, panel * WIDTH + 2 * sums.shape[1], c)
    store(sums, panel * WIDTH + 3 * sums.shape[1], d)


@inlined
def _counted(x: Floats, row: int, panels: Floats, panel: int, metric: int) -> Lanes:
    """One row's sums where some columns do not count, scaled up for those."""
    zero, one = splat(0.0), splat(1.0)
    total = used = zero
    for column in range(x.shape[1]):
        own, others = splat(x[row, column]), load(panels, (panel * x.shape[1] + column) * WIDTH)
        gap = magnitude(own - others)
        if metric == _CANBERRA:
            size = magnitude(own) + magnitude(others)
            gap = if_below(splat(_LARGEST), gap, one, gap / size)
            gap = if_below(splat(_SMALLEST_NORMAL), size, gap, splat(np.nan))
        total = _accumulate(total, if_below(zero, gap, gap, zero), metric)
        used += if_below(splat(-1.0), gap, one, zero)
    if metric == _MAXIMUM:
        return if_below(zero, used, total, splat(np.nan))
    return total / (used / splat(float(x.shape[1])))


@compiled
def _fill_in_tiles(
    x: Floats, metric: int, all_count: bool, out: Floats, share: int, shares: int
) -> None:
    """Take a block of later rows into cache, and pass every earlier row by it."""
    n, width = x.shape
    n_panels = max(1, min(_CACHED_VALUES // (WIDTH * width), n // (8 * WIDTH * shares)))
    block = n_panels * WIDTH
    panels = np.zeros((n_panels, width, WIDTH))
    sums = np.empty((_ROWS, block))
    for start in range(share * block, n, shares * block):
        stop = min(start + block, n)
        for other in range(stop - start):
            for column in range(width):
                panels[other // WIDTH, column, other % WIDTH] = x[start + other, column]
        for first in range(0, stop - 1, _ROWS):
            for panel in range(n_panels):
                if not all_count:
                    for row in range(first, min(first + _ROWS, n)):
                        place = (row - first) * block + panel * WIDTH
                        store(sums, place, _counted(x, row, panels, panel, metric))
                # A constant metric in each call leaves no branch in the tile's loop.
                elif metric == _EUCLIDEAN:
                    _tile(x, first, panels, panel, _EUCLIDEAN, sums)
                elif metric == _MAXIMUM:
                    _tile(x, first, panels, panel, _MAXIMUM, sums)
                else:
                    _tile(x, first, panels, panel, _MANHATTAN, sums)
            for row in range(first, min(first + _ROWS, stop - 1)):
                begin = max(start, row + 1)
                source = sums[row - first, begin - start : stop - start]
                target = out[pair_offset(n, row) + begin :]
                for place in range(len(source)):
                    target[place] = (
                        np.sqrt(source[place]) if metric == _EUCLIDEAN else source[place]
                    )


@inlined
def _binary(a: Floats, b: Floats) -> float:
    shared = either = one = 0
    for column in range(len(a)):
        usable = np.isfinite(a[column]) & np.isfinite(b[column])
        shared += usable
        either += usable & ((a[column] != 0) | (b[column] != 0))
        one += usable & ((a[column] != 0) != (b[column] != 0))
    return one / max(either, 1) if shared else np.nan


@inlined
def _minkowski(a: Floats, b: Floats, power: float) -> float:
    total, used = 0.0, 0
    for column in range(len(a)):
        gap = abs(a[column] - b[column])
        if not np.isnan(gap):
            total += gap * gap if power == 2.0 else gap**power
            used += 1
    total /= used / len(a)
    return total * total if power == 0.5 else float(total ** (1.0 / power))


@compiled
def _fill_by_pair(
    x: Floats, binary: bool, power: float, out: Floats, share: int, shares: int
) -> None:
    n = len(x)
    for row in range(share, n, shares):
        for other in range(row + 1, n):
            a, b = x[row], x[other]
            out[pair_offset(n, row) + other] = _binary(a, b) if binary else _minkowski(a, b, power)
