"""What every permutation test shares: the shuffles, the stopping rule and the p-value.

Resample number i depends only on the seed and on i. So a result is the same on any number of
threads, and tests with one seed see the same permutations.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled_without_allocation, inlined, n_threads, threaded_map
from omiparity.core.errors import InputError

Codes = NDArray[np.int32]
# draw(first, count) gives the statistics of resamples first, first + 1, ...
Draw = Callable[[int, int], Floats]

MAX_RESAMPLES = 100_000
_BLOCK_VALUES = 2**17  # a block of shuffled labels stays in cache
_ROUNDING = 1e-10

STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_A, _MIX_B = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_LOW_HALF = np.uint64(2**32 - 1)


@dataclass(frozen=True, kw_only=True)
class PValue:
    """A p-value found by resampling.

    Attributes
    ----------
    pvalue : float
        Never 0.
    interval : tuple of float
        Its 95% interval, for the error of resampling alone.
    n_resamples, n_extreme : int
        The plain resamples drawn, and those at least as extreme as the data.
    estimator : str
        ``"count"`` is ``(n_extreme + 1) / (n_resamples + 1)``. ``"splitting"`` is an estimate of
        a tail that counting cannot reach. ``"bound"`` means that the p-value is at most `pvalue`.
    """

    pvalue: float
    interval: tuple[float, float]
    n_resamples: int
    n_extreme: int
    estimator: str = "count"


def counted(n_extreme: int, n_resamples: int) -> PValue:
    pvalue = (n_extreme + 1) / (n_resamples + 1)
    return PValue(
        pvalue=pvalue,
        interval=binomial_interval(n_extreme, n_resamples),
        n_resamples=n_resamples,
        n_extreme=n_extreme,
    )


def as_bound(found: PValue) -> PValue:
    """If no resample was as extreme as the data, the p-value has only an upper limit."""
    return found if found.n_extreme else replace(found, pvalue=found.interval[1], estimator="bound")


def binomial_interval(hits: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval."""
    tail = (1 - level) / 2
    low = scipy.special.betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = scipy.special.betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return float(low), float(high)


def lowest_tie(statistic: Any) -> Any:
    """The least value that equals `statistic` but for rounding."""
    return statistic - _ROUNDING * np.maximum(statistic, 1.0)


def count_extreme(
    draw: Draw,
    observed: float,
    *,
    size: int,
    limit: int,
    settled: Callable[[int, int], bool] | None,
    first_batch: int = 1000,
) -> PValue:
    """Resample in doubling batches until ``settled(hits, total)``, or `limit` times.

    `size` is the number of values that one resample holds.
    """
    threshold = lowest_tie(observed)
    block = block_length(size)

    def count(share: range) -> int:
        blocks = (draw(first, min(block, share.stop - first)) for first in share)
        return sum(int(np.count_nonzero(found >= threshold)) for found in blocks)

    hits = total = 0
    while total < limit:
        stop = limit if settled is None else min(max(2 * total, first_batch), limit)
        stride = block * n_threads()
        shares = [range(first, stop, stride) for first in range(total, stop, block)[: n_threads()]]
        hits += sum(threaded_map(count, shares, work=(stop - total) * size * 4))
        total = stop
        if settled is not None and settled(hits, total):
            break
    return counted(hits, total)


def block_length(size: int) -> int:
    return max(1, _BLOCK_VALUES // size)


def clear_of(thresholds: Any, hits: int, total: int) -> bool:
    """Whether the p-value's side of each threshold is known, at 99% since it is asked often."""
    low, high = binomial_interval(hits, total, 0.99)
    return not np.any((low < thresholds) & (thresholds < high))


def checked_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) < 2**62:
        raise InputError(f"{name} must be a positive whole number, not {value!r}.")
    return int(value)


def seed_or_drawn(seed: Any) -> int:
    if seed is None:
        return secrets.randbelow(2**31)
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}.")
    return int(seed)


def key_of(seed: int, *purpose: int) -> np.uint64:
    """The start of an independent stream for each purpose."""
    sequence = np.random.SeedSequence(seed % 2**64, spawn_key=purpose)
    return np.uint64(sequence.generate_state(1, np.uint64)[0])


@inlined
def scrambled(state: np.uint64) -> np.uint64:
    """SplitMix64's output for a state. States advance by `STEP`."""
    state = (state ^ (state >> np.uint64(30))) * _MIX_A
    state = (state ^ (state >> np.uint64(27))) * _MIX_B
    return state ^ (state >> np.uint64(31))


@inlined
def below(bits: np.uint64, limit: int) -> np.uint64:
    """A number under `limit`, from the low 32 bits."""
    return ((bits & _LOW_HALF) * np.uint64(limit)) >> np.uint64(32)


def shuffled(codes: Codes, bounds: Ints, key: np.uint64, first: int, count: int) -> Codes:
    """`count` rows, each `codes` permuted within the stretches between `bounds`."""
    out = np.empty((count, len(codes)), np.int32)
    _shuffle(codes, bounds, key, first, out)
    return out


@compiled_without_allocation
def _shuffle(codes: Codes, bounds: Ints, key: np.uint64, first: int, out: Codes) -> None:
    for row in range(len(out)):
        state = scrambled(key + np.uint64(first + row) * STEP)
        for stretch in range(len(bounds) - 1):
            source = codes[bounds[stretch] : bounds[stretch + 1]]
            target = out[row, bounds[stretch] : bounds[stretch + 1]]
            odd = len(source) % 2
            target[0] = source[0]
            # Fisher and Yates's shuffle as the row is filled, two places for each 64 bits.
            for pair in range(len(source) // 2):
                state += STEP
                bits = scrambled(state)
                place = 2 * pair + odd
                here, other = np.uint64(place), below(bits, place + 1)
                target[here] = target[other]
                target[other] = source[here]
                here, other = np.uint64(place + 1), below(bits >> np.uint64(32), place + 2)
                target[here] = target[other]
                target[other] = source[here]
