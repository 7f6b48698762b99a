"""The best p-value of a search over k or other parameters, corrected for that search."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omiparity.core.arrays import Floats
from omiparity.core.compiled import threaded_map
from omiparity.core.errors import InputError, RefusalError
from omiparity.scores.alignment import partition_key
from omiparity.scores.followup import FollowUp, follow_up
from omiparity.scores.resampling import (
    Codes,
    block_length,
    counted,
    key_of,
    lowest_tie,
    seed_or_drawn,
    shuffled,
)
from omiparity.scores.risk import Risk
from omiparity.scores.survival import FEWEST_EXTREME, logrank, observed_test

N_SHARED = 20_000

# A p-value and the ends of its interval.
Estimate = tuple[float, float, float]
Cache = dict[Any, Any]


@dataclass(frozen=True, kw_only=True)
class BestOfSearch:
    """The result of :func:`best_of_search`.

    Attributes
    ----------
    best
        The name of the labeling with the smallest p-value, which is `pvalue_uncorrected`.
    correction : str
        ``"min-p"``, ``"bonferroni"``, or ``"none"`` for a single partition.
    n_failed : int
        Labelings that could not be tested. Each costs as much as an average one.
    """

    best: Any
    pvalue: float
    interval: tuple[float, float]
    pvalue_uncorrected: float
    correction: str
    n_labelings: int
    n_failed: int


def best_of_search(
    time: Any,
    event: Any,
    labelings: Mapping[Any, Any],
    *,
    seed: int | None = None,
    known: Mapping[Any, Estimate] | None = None,
    cache: Cache | None = None,
    **options: Any,
) -> BestOfSearch:
    """How often chance alone gives one of these labelings a log-rank p-value as small as the best.

    All labelings see the same 20,000 permutations (Westfall and Young's min-p), so those that
    resemble each other cost little. Bonferroni's upper bound stands in where that cannot be
    done: below 0.001, for the conditional test, and for labelings of different patients. It counts
    distinct partitions, so settings that give the same clusters cost nothing.

    Parameters
    ----------
    time, event, seed, **options
        As in :func:`logrank`.
    labelings : mapping
        Named labelings. None stands for a run that failed.
    known : mapping, optional
        ``(pvalue, low, high)`` of labelings that were tested already.
    cache : dict, optional
        Searches that are given the same dict, empty at first, permute each labeling only once.
    """
    if not labelings:
        raise InputError("There are no labelings.")
    seed, cache = seed_or_drawn(seed), {} if cache is None else cache
    found, reason = dict(known or {}), "Every run failed."
    for name, labels in labelings.items():
        if labels is not None and name not in found:
            try:
                test = logrank(time, event, labels, seed=seed, **options)
                found[name] = (test.pvalue, *test.interval)
            except RefusalError as refusal:
                reason = str(refusal)
    tested = [name for name in labelings if name in found]
    if not tested:
        raise RefusalError(f"No labeling could be tested. {reason}")
    best = min(tested, key=lambda name: found[name][0])
    single = np.array(found[best])
    single[1:] = np.min([found[name][1:] for name in tested], axis=0)
    # A labeling that is known by its p-value alone is taken to be like no other.
    partitions = {
        (name,) if labelings[name] is None else partition_key(labelings[name]) for name in tested
    }
    is_search = len(partitions) > 1 or len(tested) < len(labelings)
    corrected, correction = single * len(partitions), "bonferroni" if is_search else "none"
    countable = single[0] * N_SHARED >= FEWEST_EXTREME and not options.get("conditional")
    if len(partitions) > 1 and countable and all(labelings[name] is not None for name in tested):
        strata, horizon = options.get("strata"), options.get("horizon")
        cohorts = _in_one_order(time, event, [labelings[name] for name in tested], strata, horizon)
        if cohorts:
            shared = _min_p(cohorts, options.get("rho", 0.0), seed, single, cache)
            corrected, correction = np.clip(shared, single, corrected), "min-p"
    pvalue, low, high = np.minimum(corrected * len(labelings) / len(tested), 1.0).tolist()
    return BestOfSearch(
        best=best,
        pvalue=pvalue,
        interval=(low, high),
        pvalue_uncorrected=found[best][0],
        correction=correction,
        n_labelings=len(labelings),
        n_failed=len(labelings) - len(tested),
    )


def _in_one_order(
    time: Any, event: Any, labelings: Sequence[Any], strata: Any, horizon: float | None
) -> list[FollowUp]:
    """The patients of each labeling, or nothing unless they are the same for all."""
    cohorts = [follow_up(time, event, labels, strata, horizon) for labels in labelings]
    return cohorts if all(one.ids.equals(cohorts[0].ids) for one in cohorts) else []


def _min_p(cohorts: list[FollowUp], rho: float, seed: int, single: Any, cache: Cache) -> Estimate:
    """The share of permutations in which some labeling's p-value is at most each of `single`."""
    tests = [observed_test(patients, rho)[:2] for patients in cohorts]
    risk = tests[0][0]
    setting = seed, risk.scores.tobytes(), risk.weights.tobytes(), risk.bounds.tobytes()
    counts = cache.setdefault(setting, {})
    labelings = {codes.tobytes(): codes for _, codes in tests}
    if new := {key: codes for key, codes in labelings.items() if key not in counts}:
        counts.update(zip(new, _as_extreme(risk, list(new.values()), seed), strict=True))
    smallest = np.min([counts[key] for key in labelings], axis=0) / N_SHARED
    at, under, over = (counted(int((smallest <= level).sum()), N_SHARED) for level in single)
    return at.pvalue, under.interval[0], over.interval[1]


def _as_extreme(risk: Risk, labelings: list[Codes], seed: int) -> Iterator[NDArray[np.uint16]]:
    """For each labeling and permutation, how many permutations are at least as extreme."""
    places, key = np.arange(len(labelings[0]), dtype=np.int32), key_of(seed)
    block, ks = block_length(len(places)), [int(codes.max()) + 1 for codes in labelings]

    def statistics(first: int) -> list[Floats]:
        orders = shuffled(places, risk.bounds, key, first, min(block, N_SHARED - first)).astype(int)
        return [
            risk.statistics(codes.take(orders, mode="clip"), k)
            for codes, k in zip(labelings, ks, strict=True)
        ]

    for null in np.hstack(threaded_map(statistics, range(0, N_SHARED, block))):
        order = np.argsort(null)
        counts = np.empty(N_SHARED, np.uint16)
        counts[order] = N_SHARED - np.searchsorted(null[order], lowest_tie(null[order]))
        yield counts
