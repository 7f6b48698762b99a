"""The best p-value of a search over k or other parameters, corrected for that search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from omiparity.core.compiled import threaded_map
from omiparity.core.errors import InputError, RefusalError
from omiparity.scores.followup import FollowUp, follow_up
from omiparity.scores.resampling import block_length, counted, lowest_tie, seed_or_drawn
from omiparity.scores.survival import FEWEST_EXTREME, logrank, observed_test, permutation_draw

N_SHARED = 20_000

# A p-value and the ends of its interval.
Estimate = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class BestOfSearch:
    """The result of :func:`best_of_search`.

    Attributes
    ----------
    best
        The name of the labeling with the smallest p-value, which is `pvalue_uncorrected`.
    correction : str
        ``"min-p"``, ``"bonferroni"``, or ``"none"`` for a single labeling.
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
    **options: Any,
) -> BestOfSearch:
    """How often chance alone gives one of these labelings a log-rank p-value as small as the best.

    All labelings see the same 20,000 permutations (Westfall and Young's min-p), so those that
    resemble each other cost little. Bonferroni's upper bound stands in where that cannot be
    done: below 0.001, for the conditional test, and for labelings of different patients.

    Parameters
    ----------
    time, event, seed, **options
        As in :func:`logrank`.
    labelings : mapping
        Named labelings. None stands for a run that failed.
    known : mapping, optional
        ``(pvalue, low, high)`` of labelings that were tested already.
    """
    if not labelings:
        raise InputError("There are no labelings.")
    seed = seed_or_drawn(seed)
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
    corrected, correction = single * len(tested), "bonferroni" if len(labelings) > 1 else "none"
    countable = single[0] * N_SHARED >= FEWEST_EXTREME and not options.get("conditional")
    if len(tested) > 1 and countable and all(labelings[name] is not None for name in tested):
        strata, horizon = options.get("strata"), options.get("horizon")
        cohorts = _in_one_order(time, event, [labelings[name] for name in tested], strata, horizon)
        if cohorts:
            shared = _min_p(cohorts, options.get("rho", 0.0), seed, single)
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


def _min_p(cohorts: list[FollowUp], rho: float, seed: int, single: Any) -> Estimate:
    """The share of permutations in which some labeling's p-value is at most each of `single`."""
    smallest = np.ones(N_SHARED)
    for patients in cohorts:
        risk, codes, _, _ = observed_test(patients, rho)
        draw, block = permutation_draw(risk, codes, seed), block_length(len(codes))
        jobs = [(draw, first, min(block, N_SHARED - first)) for first in range(0, N_SHARED, block)]
        null = np.concatenate(threaded_map(lambda job: job[0](*job[1:]), jobs))
        as_extreme = N_SHARED - np.searchsorted(np.sort(null), lowest_tie(null))
        smallest = np.minimum(smallest, as_extreme / N_SHARED)
    at, under, over = (counted(int((smallest <= level).sum()), N_SHARED) for level in single)
    return at.pvalue, under.interval[0], over.interval[1]
