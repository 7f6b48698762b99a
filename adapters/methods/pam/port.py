"""Partitioning around medoids (Kaufman and Rousseeuw 1990), with ``cluster::pam``'s ties.

One pass over the distances prices every swap at once (Schubert and Rousseeuw 2019). That adds in
another order than R, so the swaps that rounding cannot tell from the best are priced again in R's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.numerics.distances import dist
from omiparity.adapters.numerics.means import r_mean
from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.adapters.numerics.registers import multiply_add, rounded_as_in_c
from omiparity.adapters.numerics.silhouette import mean_distances
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import (
    compiled,
    compiled_without_allocation,
    inlined,
    n_threads,
    threaded_map,
)

_EPSILON = np.finfo(np.float64).eps
_BLOCK = 32  # candidates priced together


@dataclass(frozen=True)
class Solution:
    """Medoids in rising order, counted from 0, and the mean distance before and after swapping."""

    medoids: Ints
    objective: Floats


def standardised(x: Floats) -> Floats:
    """Columns centred, and divided by their mean absolute deviation."""
    with np.errstate(all="ignore"):
        return np.asarray((x - r_mean(x, refined=False)) / r_mean(abs(x - r_mean(x))))


def pam_distances(x: Floats, metric: str, p: float) -> Floats:
    """As ``dist``, but pam's own two metrics round differently when they skip missing values."""
    if metric not in ("euclidean", "manhattan") or not np.isnan(x).any():
        return dist(x, metric, p)
    out, shares = np.empty(len(x) * (len(x) - 1) // 2), n_threads()
    threaded_map(
        lambda share: _fill_incomplete(x, metric == "euclidean", out, share, shares),
        range(shares),
        work=out.size * x.shape[1],
    )
    return out


class Medoids:
    """The search for medoids among the `n` rows of finite, condensed distances."""

    def __init__(self, condensed: Floats, n: int) -> None:
        self.condensed, self.n = condensed, n
        self.largest = max(float(condensed.max()), 0.0)
        # R's distance to a medoid that is not there.
        self.beyond = rounded_as_in_c(self.largest, 1.1, 1.0)

    def _rank(self, medoids: Ints) -> tuple[Floats, Floats, Ints]:
        """Each row's distance to its nearest and second medoid, and the nearest one's place."""
        nearest, second = np.full((2, self.n), self.beyond)
        owners = np.zeros(self.n, np.int64)
        _count_in(self.condensed, medoids, nearest, second, owners)
        return nearest, second, owners

    def build(self, k: int) -> Ints:
        """Add, `k` times, the row that lowers the sum most. Of equals, the last."""
        medoids = np.empty(k, np.int64)
        nearest, second, owners = self._rank(medoids[:0])
        for step in range(k):
            change = self._prices(nearest, nearest, owners, 0)[0]
            change[medoids[:step]] = np.inf
            medoids[step] = self.n - 1 - change[::-1].argmin()
            _count_in(self.condensed, medoids[step : step + 1], nearest, second, owners)
        return medoids

    def improve(self, start: Ints, swap: bool) -> Solution:
        """Make the best swap until none helps."""
        medoids = np.sort(start)
        ranks = self._rank(medoids)
        total = before = ranks[0].cumsum()[-1]
        while swap:
            prices = self._prices(*ranks, len(medoids))
            limit = -16 * _EPSILON * abs(total)
            change, entering, place = _best_swap(self.condensed, *ranks, *prices, limit)
            if entering < 0:
                break
            medoids[place], total = entering, total + change
            medoids.sort()
            ranks = self._rank(medoids)
        return Solution(medoids, np.array([before, total]) / self.n)

    def _prices(
        self, nearest: Floats, second: Floats, owners: Ints, k: int
    ) -> tuple[Floats, Floats]:
        gains, losses, shares = np.empty(self.n), np.empty((k, self.n)), n_threads()
        threaded_map(
            lambda share: _price(
                self.condensed, nearest, second, owners, gains, losses, share, shares
            ),
            range(shares),
            work=self.n**2,
        )
        return gains, losses

    def labels(self, solution: Solution) -> Ints:
        """The labels of `describe`, alone."""
        return np.asarray(pd.factorize(self._assign(solution)[1])[0] + 1)

    def _assign(self, solution: Solution) -> tuple[Floats, Ints]:
        """Each row's distance to its medoid, and that medoid's index."""
        to_medoid, _, owners = self._rank(solution.medoids)
        to_medoid[solution.medoids] = 0.0
        owners[solution.medoids] = np.arange(len(solution.medoids))
        return to_medoid, owners

    def describe(self, solution: Solution) -> tuple[Ints, dict[str, Any]]:
        """Labels in order of first appearance, and R's components."""
        to_medoid, owners = self._assign(solution)
        codes, order = pd.factorize(owners)
        sizes = np.bincount(codes)
        widest, closest = np.zeros(self.n), np.full(self.n, self.beyond)
        _extremes(self.condensed, codes, widest, closest)
        by_cluster, firsts = np.argsort(codes, kind="stable"), sizes.cumsum() - sizes

        def each(function: np.ufunc, values: Any) -> Any:
            return function.reduceat(values[by_cluster], firsts)

        several = len(sizes) > 1
        diameter = each(np.maximum, widest)
        separation = each(np.minimum, closest) if several else np.zeros(1)
        isolated = each(np.logical_and, widest < closest) & (sizes > 1) & several
        values = {
            "id_med": solution.medoids[order] + 1,
            "objective": solution.objective,
            "size": sizes,
            "max_diss": each(np.maximum, to_medoid),
            "av_diss": np.bincount(codes, to_medoid) / sizes,
            "diameter": diameter,
            "separation": separation,
            "isolation": np.where(isolated, np.where(diameter < separation, "L*", "L"), "no"),
        }
        if several:
            widths = self._widths(codes, sizes)
            falling = np.argsort(-widths)  # the order in which R adds them
            sums = np.bincount(codes[falling], widths[falling])
            values |= {"clus_avg_widths": sums / sizes, "avg_width": sums.cumsum()[-1] / self.n}
        return codes + 1, values

    def _widths(self, codes: Ints, sizes: Ints) -> Floats:
        """Silhouette widths, by the ratio in which pam computes them."""
        within, between, _ = mean_distances(self.condensed, codes)
        within, between = np.maximum(within, 0.0), np.maximum(between, 0.0)
        with np.errstate(all="ignore"):
            widths = np.where(between > within, 1 - within / between, between / within - 1)
        return np.where((sizes[codes] > 1) & (within != between), widths, 0.0)


@inlined
def _between(condensed: Floats, n: int, a: int, b: int) -> float:
    return 0.0 if a == b else condensed[np.uint64(pair_offset(n, min(a, b)) + max(a, b))]


@compiled_without_allocation
def _count_in(
    condensed: Floats, medoids: Ints, nearest: Floats, second: Floats, owners: Ints
) -> None:
    """Count `medoids` among each row's nearest two. Of equals, the first owns the row."""
    n = len(nearest)
    for place in range(len(medoids)):
        for row in range(n):
            gap = _between(condensed, n, row, medoids[place])
            second[row] = min(second[row], max(gap, nearest[row]))
            if gap < nearest[row]:
                nearest[row], owners[row] = gap, place


@compiled_without_allocation
def _best_swap(
    condensed: Floats,
    nearest: Floats,
    second: Floats,
    owners: Ints,
    gains: Floats,
    losses: Floats,
    limit: float,
) -> tuple[float, int, int]:
    """The least change below `limit`, the row that enters (or −1), and the place that it takes."""
    k, n = losses.shape
    slack, ceiling = 4 * n * _EPSILON, limit
    for place in range(k):
        for row in range(n):
            ceiling = min(ceiling, gains[row] * (1 - slack) + losses[place, row] * (1 + slack))
    best = limit, -1, -1
    for entering in range(n):
        for place in range(k if gains[entering] < 0 else 0):
            if gains[entering] * (1 + slack) + losses[place, entering] * (1 - slack) > ceiling:
                continue
            change = 0.0
            for row in range(n):
                fallback = second[row] if owners[row] == place else nearest[row]
                change += min(fallback, _between(condensed, n, row, entering)) - nearest[row]
            if change < best[0]:
                best = change, entering, place
    return best


@compiled
def _price(
    condensed: Floats,
    nearest: Floats,
    second: Floats,
    owners: Ints,
    gains: Floats,
    losses: Floats,
    share: int,
    shares: int,
) -> None:
    """Price each row as a new medoid: its own gain (≤ 0), and the loss if a medoid then leaves."""
    n, k = len(nearest), len(losses)
    gaps, starts = np.zeros(_BLOCK), np.empty(_BLOCK, np.int64)
    for first in range(share * _BLOCK, n, shares * _BLOCK):
        width = min(_BLOCK, n - first)
        gain, loss = np.zeros(_BLOCK), np.zeros((k, _BLOCK))
        for lane in range(width):
            starts[lane] = pair_offset(n, first + lane)
        for row in range(n):
            own = pair_offset(n, row) + first
            if row < first:
                for lane in range(width):
                    gaps[lane] = condensed[np.uint64(own + lane)]
            else:
                for lane in range(min(width, row - first)):
                    gaps[lane] = condensed[np.uint64(starts[lane] + row)]
                for lane in range(row - first, width):
                    gaps[lane] = condensed[own + lane] if first + lane > row else 0.0
            near, far, owner = nearest[row], second[row], np.uint64(owners[row])
            for lane in range(width):
                gain[lane] += min(gaps[lane] - near, 0.0)
            if k:
                for lane in range(width):
                    loss[owner, lane] += max(min(gaps[lane], far) - near, 0.0)
        for lane in range(width):
            gains[first + lane] = gain[lane]
            for place in range(k):
                losses[place, first + lane] = loss[place, lane]


@compiled_without_allocation
def _extremes(condensed: Floats, codes: Ints, widest: Floats, closest: Floats) -> None:
    """Each row's largest distance inside its cluster, and its smallest to another."""
    n = len(codes)
    for row in range(n):
        offset, code, wide, close = pair_offset(n, row), codes[row], widest[row], closest[row]
        for signed in range(row + 1, n):
            other, gap = np.uint64(signed), condensed[np.uint64(offset + signed)]
            inside, outside = (gap, np.inf) if codes[other] == code else (0.0, gap)
            wide, widest[other] = max(wide, inside), max(widest[other], inside)
            close, closest[other] = min(close, outside), min(closest[other], outside)
        widest[row], closest[row] = wide, close


@compiled_without_allocation
def _fill_incomplete(x: Floats, squared: bool, out: Floats, share: int, shares: int) -> None:
    n, width = x.shape
    for row in range(share, n, shares):
        for other in range(row + 1, n):
            total, used = 0.0, 0
            for column in range(width):
                gap = abs(x[row, column] - x[other, column])
                if not np.isnan(gap):
                    total = multiply_add(gap, gap, total) if squared else total + gap
                    used += 1
            total *= width / used
            out[pair_offset(n, row) + other] = np.sqrt(total) if squared else total
