"""The log-rank test: ``survdiff``'s statistic, with a permutation p-value."""

from dataclasses import asdict, dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy

from omiparity.core.arrays import Floats, Ints
from omiparity.core.errors import InputError, RefusalError
from omiparity.scores.conditional import conditional_draw
from omiparity.scores.followup import FollowUp, follow_up
from omiparity.scores.resampling import (
    MAX_RESAMPLES,
    Codes,
    Draw,
    PValue,
    binomial_interval,
    checked_count,
    clear_of,
    count_extreme,
    key_of,
    seed_or_drawn,
    shuffled,
)
from omiparity.scores.risk import Risk, risk_of
from omiparity.scores.tail import estimate_tail

FEWEST_EXTREME = 20  # a count below this is not good to a factor of 1.6
_MOST_CLUSTERS = 200  # a permutation costs the cube of this


@dataclass(frozen=True, kw_only=True, eq=False)
class LogRank(PValue):
    """The result of :func:`logrank`: the fields of :class:`PValue`, and these.

    Attributes
    ----------
    statistic, df, pvalue_asymptotic
        As ``survdiff`` gives them.
    clusters : list
        The labels, sorted.
    sizes, observed, expected : ndarray
        Patients and (weighted) deaths in each cluster, summed over strata.
    n, n_left_out : int
        Patients tested, and labelled rows with no complete record.
    """

    statistic: float
    df: int
    pvalue_asymptotic: float
    clusters: list[Any]
    sizes: Ints
    observed: Floats
    expected: Floats
    n: int
    n_left_out: int
    seed: int
    warnings: tuple[str, ...]


def logrank(
    time: Any,
    event: Any,
    labels: Any,
    *,
    seed: int | None = None,
    n_resamples: int | None = None,
    max_resamples: int = MAX_RESAMPLES,
    tail: bool = True,
    strata: Any = None,
    rho: float = 0.0,
    horizon: float | None = None,
    conditional: bool = False,
) -> LogRank:
    """Test whether clusters differ in survival.

    Parameters
    ----------
    time, event, labels : Series or array
        Series are matched by identifier, and bare arrays by position. `event` is 0/1, false/true
        or 1/2, the second for a death. `labels` may be a :class:`Fit`.
    seed : int, optional
        Without one, a seed is drawn and given in the result.
    n_resamples : int, optional
        Exactly this many plain permutations. By default they go on until the p-value is known to
        a tenth of itself and to 0.01, and is clear of 0.05.
    max_resamples : int
        Where those permutations stop.
    tail : bool
        Whether to estimate, by multilevel splitting, a p-value that they did not resolve.
    strata : Series or array, optional
        Patients are compared, and labels permuted, within each stratum.
    rho : float
        ``survdiff``'s weight: 0 is the log-rank test, and 1 is Peto and Peto's.
    horizon : float, optional
        Follow-up ends here, in the units of `time`.
    conditional : bool
        Use Heinze's test, which allows for follow-up that differs between clusters. It has no
        tail estimate.

    Examples
    --------
    >>> test = logrank([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 0], [1, 1, 1, 2, 2, 2], seed=0)
    >>> round(test.statistic, 3), test.df, round(test.pvalue, 1)
    (5.052, 1, 0.1)
    """
    seed = seed_or_drawn(seed)
    adaptive = n_resamples is None
    limit = checked_count(max_resamples, "max_resamples")
    limit = limit if adaptive else checked_count(n_resamples, "n_resamples")
    patients = follow_up(time, event, labels, strata, horizon)
    risk, codes, observed, df = observed_test(patients, rho)
    if conditional:
        draw = conditional_draw(patients, codes, rho, seed)
    else:
        draw = _permutation_draw(risk, codes, seed)
    found = count_extreme(
        draw, observed, size=len(codes), limit=limit, settled=_precise if adaptive else None
    )
    if adaptive and found.n_extreme < FEWEST_EXTREME and tail and not conditional:
        found = estimate_tail(risk, codes, observed, seed, found)
    elif adaptive and not found.n_extreme:
        found = replace(found, pvalue=found.interval[1], estimator="bound")
    return LogRank(
        **asdict(found),
        statistic=observed,
        df=df,
        pvalue_asymptotic=float(scipy.special.chdtrc(df, observed)),
        clusters=patients.clusters,
        sizes=np.bincount(patients.codes),
        observed=np.bincount(patients.codes, risk.observed[0]).astype(float),
        expected=np.bincount(patients.codes, risk.expected[0]).astype(float),
        n=len(codes),
        n_left_out=patients.n_left_out,
        seed=seed,
        warnings=patients.warnings,
    )


def observed_test(patients: FollowUp, rho: float) -> tuple[Risk, Codes, float, int]:
    """The terms, the labels, the statistic and its degrees of freedom, or why there is no test."""
    if not isinstance(rho, Real) or not isfinite(rho):
        raise InputError(f"rho must be a finite number, not {rho!r}.")
    n, k = len(patients.codes), len(patients.clusters)
    if k == 1:
        raise RefusalError(f"There is only one cluster among the {n} patients with survival data.")
    if k == n:
        raise RefusalError("Every patient is alone in a cluster, so all permutations are alike.")
    if k > _MOST_CLUSTERS:
        raise RefusalError(f"The log-rank test takes at most {_MOST_CLUSTERS} clusters, not {k}.")
    if not patients.event.any():
        raise RefusalError("There are no events: every patient is censored.")
    risk = risk_of(patients, float(rho))
    # Numbered by first appearance, so that the clusters' names cannot move the last bit.
    codes = pd.factorize(patients.codes)[0].astype(np.int32)
    df = int(np.count_nonzero(np.bincount(codes, risk.expected[0]))) - 1
    (observed,), rank = risk.statistics_and_rank(codes[None], k)
    if df < 1:
        raise RefusalError("Only one cluster has patients at risk when the events occur.")
    if rank < df or not isfinite(observed):
        raise RefusalError(
            "The log-rank variance is singular: all patients at risk die together, or some "
            "clusters never share a stratum with the others."
        )
    return risk, codes, float(observed), df


def _permutation_draw(risk: Risk, codes: Codes, seed: int) -> Draw:
    key, k = key_of(seed), int(codes.max()) + 1
    return lambda first, count: risk.statistics(shuffled(codes, risk.bounds, key, first, count), k)


def _precise(hits: int, total: int) -> bool:
    low, high = binomial_interval(hits, total)
    share = hits / total
    narrow = max(high - share, share - low) < min(share / 10, 0.01)
    return narrow and clear_of(0.05, hits, total)
