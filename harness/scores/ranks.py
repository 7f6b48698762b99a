"""Ranks that admit ties, and their summary across data sets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from omiparity.core.arrays import Floats

FEWEST_DATASETS = 5


@dataclass(frozen=True)
class Friedman:
    """The test that no method tends to rank above another, with its χ² p-value."""

    statistic: float
    df: int
    pvalue: float


def interval_ranks(low: Floats, high: Floats) -> Floats:
    """Rank intervals from 1, the lowest first. Those that overlap tie, and NaN comes last.

    Overlap is not transitive, so it is settled pair by pair: a rank is 1, plus 1 for each
    interval wholly below, plus ½ for each that overlaps. For points, that is the usual mid-rank.
    """
    low, high = (np.where(np.isnan(ends), np.inf, ends) for ends in (low, high))
    beaten_by = high < low[:, None]
    return (len(low) + 1 + beaten_by.sum(axis=1) - beaten_by.sum(axis=0)) / 2  # type: ignore[no-any-return]


def mean_ranks(ranks: pd.DataFrame) -> pd.DataFrame:
    """From data sets × methods: ``mean_rank`` and, from five data sets on, its 95% t interval."""
    n, k = ranks.shape
    mean = ranks.mean()
    half = (
        ranks.sem() * float(scipy.special.stdtrit(n - 1, 0.975)) if n >= FEWEST_DATASETS else np.nan
    )
    ends = {"low": (mean - half).clip(1, k), "high": (mean + half).clip(1, k)}
    return pd.DataFrame({"mean_rank": mean, **ends, "n_datasets": n})


def friedman(ranks: pd.DataFrame) -> Friedman | None:
    """Friedman's test on data sets × methods, with ties. None under five data sets."""
    n, k = ranks.shape
    if n < FEWEST_DATASETS or k < 2:
        return None
    centred = ranks.to_numpy(np.float64) - (k + 1) / 2
    spread = (centred**2).sum()
    statistic = float((k - 1) * (centred.sum(axis=0) ** 2).sum() / spread) if spread else 0.0
    return Friedman(statistic, k - 1, float(scipy.special.chdtrc(k - 1, statistic)))
