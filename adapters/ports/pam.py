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
from omiparity.adapters.ports.silhouette import mean_distances
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import kernel, lean_kernel, n_threads, threaded_map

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
        self.beyond = self.largest * 1.1 + 1.0  # R's distance to a medoid that is not there
        self._rows = np.arange(n)
        self._offsets = self._rows * (2 * n - self._rows - 3) // 2 - 1

    def distances_to(self, row: int) -> Floats:
        start = self._offsets[row]
        earlier = self.condensed[self._offsets[:row] + row]
        return np.concatenate([earlier, [0.0], self.condensed[start + row + 1 : start + self.n]])

    def build(self, k: int) -> Ints:
        """Add, `k` times, the row that lowers the sum most. Of equals, the last."""
        medoids: list[int] = []
        nearest, owners = np.full(self.n, self.beyond), np.zeros(self.n, np.int64)
        for _ in range(k):
            change = self._prices(nearest, nearest, owners, 0)[0]
            change[medoids] = np.inf
            medoids.append(self.n - 1 - int(change[::-1].argmin()))
            nearest = np.minimum(nearest, self.distances_to(medoids[-1]))
        return np.array(medoids)

    def improve(self, start: Ints, swap: bool) -> Solution:
        """Make the best swap until none helps."""
        rows = {int(medoid): self.distances_to(medoid) for medoid in start}
        total = before = np.min(list(rows.values()), axis=0).cumsum()[-1]
        while swap and (best := self._best_swap(rows, -16 * _EPSILON * abs(total))):
            change, entering, leaving = best
            del rows[leaving]
            rows[entering] = self.distances_to(entering)
            total += change
        return Solution(np.array(sorted(rows)), np.array([before, total]) / self.n)

    def _best_swap(self, rows: dict[int, Floats], limit: float) -> tuple[float, int, int] | None:
        medoids = sorted(rows)
        nearest, second = np.full((2, self.n), self.beyond)
        owners = np.zeros(self.n, np.int64)
        for place, medoid in enumerate(medoids):
            _rank(rows[medoid], place, nearest, second, owners)
        gains, losses = self._prices(nearest, second, owners, len(medoids))
        gains[gains == 0] = np.inf  # the medoids, and any row that is nearer to none
        slack, least = 4 * self.n * _EPSILON, losses.min(axis=0)
        ceiling = min(limit, (gains * (1 - slack) + least * (1 + slack)).min())
        affordable = (ceiling - gains * (1 + slack)) / (1 - slack)
        priced = []
        for entering in np.flatnonzero(least <= affordable).tolist():
            for place in np.flatnonzero(losses[:, entering] <= affordable[entering]).tolist():
                fallback = np.where(owners == place, second, nearest)
                change = (np.minimum(fallback, self.distances_to(entering)) - nearest).cumsum()[-1]
                priced.append((float(change), entering, medoids[place]))
        return min((swap for swap in priced if swap[0] < limit), default=None)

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

    def describe(self, solution: Solution) -> tuple[Ints, dict[str, Any]]:
        """Labels in order of first appearance, and R's components."""
        table = np.array([self.distances_to(medoid) for medoid in solution.medoids])
        owners = table.argmin(axis=0)
        owners[solution.medoids] = np.arange(len(table))
        codes, order = pd.factorize(owners)
        to_medoid, sizes = table[owners, self._rows], np.bincount(codes)
        widest, closest = np.zeros(self.n), np.full(self.n, self.beyond)
        _extremes(self.condensed, codes, widest, closest)
        members = [codes == code for code in range(len(sizes))]
        diameter = np.array([widest[rows].max() for rows in members])
        separation = np.array([closest[rows].min() if len(sizes) > 1 else 0.0 for rows in members])
        isolated = np.array([(widest < closest)[rows].all() for rows in members])
        isolated &= (sizes > 1) & (len(sizes) > 1)
        values = {
            "id_med": solution.medoids[order] + 1,
            "objective": solution.objective,
            "size": sizes,
            "max_diss": np.array([to_medoid[rows].max() for rows in members]),
            "av_diss": np.bincount(codes, to_medoid) / sizes,
            "diameter": diameter,
            "separation": separation,
            "isolation": np.where(isolated, np.where(diameter < separation, "L*", "L"), "no"),
        }
        if len(sizes) > 1:
            widths = self._widths(codes, sizes)
            sums = np.array([np.sort(widths[rows])[::-1].cumsum()[-1] for rows in members])
            values |= {"clus_avg_widths": sums / sizes, "avg_width": sums.cumsum()[-1] / self.n}
        return codes + 1, values

    def _widths(self, codes: Ints, sizes: Ints) -> Floats:
        """Silhouette widths, by the ratio in which pam computes them."""
        within, between, _ = mean_distances(self.condensed, codes)
        within, between = np.maximum(within, 0.0), np.maximum(between, 0.0)
        with np.errstate(all="ignore"):
            widths = np.where(between > within, 1 - within / between, between / within - 1)
        return np.where((sizes[codes] > 1) & (within != between), widths, 0.0)


@lean_kernel
def _rank(gaps: Floats, medoid: int, nearest: Floats, second: Floats, owners: Ints) -> None:
    """Count one more medoid among each row's nearest two."""
    for row in range(len(gaps)):
        second[row] = min(second[row], max(gaps[row], nearest[row]))
        if gaps[row] < nearest[row]:
            nearest[row], owners[row] = gaps[row], medoid


@kernel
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


@lean_kernel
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


@lean_kernel
def _fill_incomplete(x: Floats, squared: bool, out: Floats, share: int, shares: int) -> None:
    n, width = x.shape
    for row in range(share, n, shares):
        for other in range(row + 1, n):
            total, used = 0.0, 0
            for column in range(width):
                gap = abs(x[row, column] - x[other, column])
                if not np.isnan(gap):
                    total += gap * gap if squared else gap
                    used += 1
            total *= width / used
            out[pair_offset(n, row) + other] = np.sqrt(total) if squared else total
