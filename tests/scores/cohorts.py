"""Generated survival data, and p-values known exactly."""

from itertools import combinations

import numpy as np
from scipy.stats import hypergeom

from omiparity.scores.declaration import Run
from omiparity.scores.summary import score_run


def cohort(sizes, hazards=1.0, censoring=0.7, *, seed=0, digits=None):
    """Exponential deaths and censoring, at one rate or one for each cluster."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    death, lost = (
        rng.exponential(size=len(labels)) / np.broadcast_to(rate, len(sizes))[labels]
        for rate in (hazards, censoring)
    )
    time = np.minimum(death, lost)
    return time if digits is None else time.round(digits), death <= lost, labels + 1


def one_death_time(n, size, deaths, inside):
    """`inside` of the `deaths` fall in a cluster of `size`. The null is hypergeometric."""
    event = np.zeros(n, bool)
    event[:inside] = event[size : size + deaths - inside] = True
    counts, mean = np.arange(deaths + 1), size * deaths / n
    as_far = np.abs(counts - mean) >= abs(inside - mean) - 1e-9
    exact = hypergeom.pmf(counts, n, size, deaths)[as_far].sum()
    return (np.where(event, 1.0, 2.0), event, np.arange(n) < size), exact


def two_group_statistics(time, event, members):
    """The textbook formula, for each row of a true/false matrix."""
    gap = variance = 0.0
    for moment in np.unique(time[event]):
        at_risk, dying = time >= moment, event & (time == moment)
        n, d = at_risk.sum(), dying.sum()
        share = members[:, at_risk].sum(axis=1) / n
        gap = gap + members[:, dying].sum(axis=1) - d * share
        variance = variance + d * share * (1 - share) * (n - d) / max(n - 1, 1)
    return np.divide(gap**2, variance, out=np.zeros(len(members)), where=variance > 0)


def enumerated(time, event, inside):
    """The share of all clusters of this size that are as extreme as `inside`."""
    chosen = np.array(list(combinations(range(len(time)), inside.sum())))
    members = np.zeros((len(chosen), len(time)), bool)
    np.put_along_axis(members, chosen, True, axis=1)
    (observed,) = two_group_statistics(time, event, inside[None])
    return np.mean(two_group_statistics(time, event, members) >= observed - 1e-9)


def score_labels(labels, dataset, settings, seed):
    return score_run(Run(labels=labels, dataset=dataset, settings=settings, seed=seed))
