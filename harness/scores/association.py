"""Pearson's χ² and Kruskal–Wallis: R's statistics, and their permutation distributions."""

from dataclasses import dataclass, replace
from math import exp, sqrt

import numpy as np
import pandas as pd
import scipy

from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled_without_allocation, inlined
from omiparity.scores.agreements import cross_counts
from omiparity.scores.bootstrap import contingency_tables, pearson_statistics
from omiparity.scores.hypergeometric import log_factorials
from omiparity.scores.resampling import STEP, Codes, Draw, scrambled, shuffled

_PILOT = 500  # permutations


@dataclass(frozen=True)
class Association:
    """One variable against the clusters.

    Attributes
    ----------
    statistic : float
        As R reports it, with Yates's correction in a 2 × 2 table.
    observed : float
        What `draw`'s values are compared with.
    size : int
        Roughly, the values that one resample touches.
    """

    test: str
    statistic: float
    df: int
    effect: str
    effect_size: float
    observed: float
    draw: Draw
    size: int


def chi_squared(table: Ints, key: np.uint64) -> Association:
    """For a table with no empty row or column."""
    rows, columns, n = table.sum(axis=1), table.sum(axis=0), int(table.sum())
    expected = np.outer(rows, columns) / n
    gaps = np.abs(table - expected)
    plain = float((gaps**2 / expected).sum())
    yates = min(0.5, gaps.min()) if table.shape == (2, 2) else 0.0
    # In order of size, the draws do not depend on names, and the largest cells need none.
    rows, columns = np.sort(rows), np.sort(columns)
    mean = np.outer(rows, columns) / n
    logs, reciprocals = log_factorials(n), 1 / np.arange(1.0, n + 3)

    def draw(first: int, count: int) -> Floats:
        out, left = np.empty(count), np.empty_like(columns)
        _tables(rows, columns, mean, 1 / mean, logs, reciprocals, key, first, left, out)
        return out

    return Association(
        test="chi-squared",
        statistic=float(((gaps - yates) ** 2 / expected).sum()),
        df=(len(rows) - 1) * (len(columns) - 1),
        effect="Cramér's V",
        effect_size=sqrt(plain / (n * (min(table.shape) - 1))),
        observed=plain,
        draw=draw,
        size=8 * table.size,
    )


def kruskal_wallis(values: Floats, codes: Ints, key: np.uint64) -> Association:
    """For values that are not all equal, and clusters numbered from 0 without a gap.

    Only equal values tie. R ranks that way too, but corrects for ties at 15 digits, which can
    put its statistic above the largest possible one.
    """
    n = len(values)
    _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2 - (n + 1) / 2)[place]
    labels = pd.factorize(codes)[0].astype(np.int32)
    weights = (n - 1) / (ranks @ ranks) / np.bincount(labels)
    bounds = np.array([0, n])

    def statistics(labelings: Codes) -> Floats:
        sums = np.zeros((len(labelings), len(weights)))
        _add_by_cluster(labelings, ranks, sums)
        return np.einsum("ij,ij,j->i", sums, sums, weights)  # type: ignore[no-any-return]

    observed = float(statistics(labels[None])[0])
    return Association(
        test="Kruskal-Wallis",
        statistic=observed,
        df=len(weights) - 1,
        effect="epsilon squared",
        effect_size=observed / (n - 1),
        observed=observed,
        draw=lambda first, count: statistics(shuffled(labels, bounds, key, first, count)),
        size=n,
    )


def scale_or_code(values: Floats, codes: Ints, key: np.uint64) -> Association:
    """For a few whole numbers, which may be ordered or be names: the stronger of both tests.

    The permutations repeat that choice, so the p-value allows for it.
    """
    as_scale, n = kruskal_wallis(values, codes, key), len(values)
    levels, labels = np.unique(values, return_inverse=True)[1], pd.factorize(codes)[0]
    as_code = chi_squared(cross_counts(labels, levels), key)
    ties, sizes = np.bincount(levels), np.bincount(labels)
    ranks = np.cumsum(ties) - (ties - 1) / 2 - (n + 1) / 2
    weights = (n - 1) / (ties @ ranks**2) / sizes

    def statistics(labelings: Ints) -> Floats:
        tables = contingency_tables(labelings, levels, (len(sizes), len(ties)))
        return np.array(
            [((tables * ranks).sum(axis=2) ** 2 * weights).sum(axis=1), pearson_statistics(tables)]
        )

    def permuted(key: np.uint64, first: int, count: int) -> Floats:
        labelings = shuffled(labels.astype(np.int32), np.array([0, n]), key, first, count)
        return statistics(labelings.astype(np.int64))

    # A sparse table's χ² has a long tail. Satterthwaite's scaling puts the two on equal terms.
    pilot = permuted(~key, 0, _PILOT)
    mean = np.maximum(pilot.mean(axis=1, keepdims=True), 1e-6)
    scale = np.maximum(pilot.var(axis=1, keepdims=True), 1e-6) / (2 * mean)

    def evidence(found: Floats) -> Floats:
        return -np.log(np.maximum(scipy.special.chdtrc(mean / scale, found / scale), 1e-300))  # type: ignore[no-any-return]

    observed = evidence(statistics(labels[None]))[:, 0]
    stronger = as_code if observed[1] > observed[0] else as_scale
    return replace(
        as_scale,
        test="Kruskal-Wallis or chi-squared",
        effect=stronger.effect,
        effect_size=stronger.effect_size,
        observed=float(observed.max()),
        draw=lambda first, count: evidence(permuted(key, first, count)).max(axis=0),
        size=max(n, len(ties) * len(sizes)),
    )


@compiled_without_allocation
def _add_by_cluster(labelings: Codes, values: Floats, sums: Floats) -> None:
    # Rows go four at a time, so that an addition need not wait for the one before it.
    for first in range(0, len(labelings), 4):
        for place in range(len(values)):
            for row in range(np.uint64(first), np.uint64(min(first + 4, len(labelings)))):
                sums[row, np.uint32(labelings[row, place])] += values[place]


@inlined
def _hypergeometric(
    good: int, bad: int, drawn: int, uniform: float, logs: Floats, reciprocals: Floats
) -> int:
    """By inversion, outwards from the mode. ``reciprocals[i]`` is 1 / (i + 1)."""
    u = np.uint64
    total, spare = good + bad, bad - drawn
    mode = int((drawn + 1) * (good + 1) * reciprocals[u(total + 1)])
    mode = min(max(mode, -spare), good, drawn)
    margins = logs[u(good)] + logs[u(bad)] + logs[u(drawn)] + logs[u(total - drawn)]
    cells = logs[u(mode)] + logs[u(good - mode)] + logs[u(drawn - mode)] + logs[u(spare + mode)]
    above = beneath = exp(margins - logs[u(total)] - cells)
    uniform -= above
    high = low = mode
    while uniform > 0 and above + beneath > 0:
        ratio = (good - high) * (drawn - high) * reciprocals[u(high)] * reciprocals[u(spare + high)]
        above *= ratio
        high += ratio > 0
        ratio = low * (spare + low) * reciprocals[u(good - low)] * reciprocals[u(drawn - low)]
        beneath *= ratio
        low -= ratio > 0
        uniform -= above + beneath
    return mode if uniform > 0 else high if uniform + beneath <= 0 else low


@compiled_without_allocation
def _tables(
    rows: Ints,
    columns: Ints,
    expected: Floats,
    weights: Floats,
    logs: Floats,
    reciprocals: Floats,
    key: np.uint64,
    first: int,
    left: Ints,
    out: Floats,
) -> None:
    """χ² of random tables with these margins, which is what permuting the labels gives."""
    for index in range(len(out)):
        state = scrambled(key + np.uint64(first + index) * STEP)
        for column in range(len(columns)):
            left[column] = columns[column]
        unplaced, total = len(logs) - 1, 0.0
        for row in range(len(rows)):
            wanted, pool = rows[row], unplaced
            unplaced -= wanted
            for column in range(len(columns)):
                pool -= left[column]
                cell = min(wanted, left[column])
                if cell > 0 and pool > 0 and unplaced > 0:
                    state += STEP
                    uniform = np.int64(scrambled(state) >> np.uint64(11)) * 2.0**-53
                    cell = _hypergeometric(left[column], pool, wanted, uniform, logs, reciprocals)
                wanted -= cell
                left[column] -= cell
                gap = cell - expected[row, column]
                total += gap * gap * weights[row, column]
        out[index] = total
