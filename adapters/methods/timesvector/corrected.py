"""Rules that find no difference between conditions where there is none.

Clustering pulls together genes whose noise is alike, so every cluster's conditions differ. But
noise has no favourite condition: as many genes lie near a noise cluster after each gene's
conditions are shuffled as before. A cluster's score is the excess before, and its null comes from
shuffling, clustering again and scoring those clusters.
"""

from collections.abc import Sequence

import numpy as np

from omiparity.adapters.methods.skmeans.port import skmeans
from omiparity.adapters.methods.timesvector.geometry import (
    DEP,
    NEP,
    ODEP,
    SEP,
    Calls,
    cluster_sums,
    own_distances,
    unit,
)
from omiparity.adapters.spec import R_INTEGER_MAX
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import threaded_map
from omiparity.core.stream import RStream

_LEAST_SCORE = 1.5  # of a given cluster: three standard deviations of a count's square root
_REFERENCES = 8  # shuffles behind each expected count
_REACH = 2.0  # a neighbourhood's radius, in its members' mean distances
_PRIOR_GENES = 2  # of the median cluster, which steady a small cluster's radius
_FLOOR = 0.01  # of a gene's mean, added so that a zero has a logarithm
_ODD_RATIO = 2.0


def classify(
    courses: Floats,
    labels: Ints,
    rng: np.random.Generator,
    *,
    n_resamples: int | None,
    alpha: float,
    min_fold: float,
) -> Calls:
    """Without `n_resamples`, the partition was made elsewhere and has scores but no p-values."""
    courses = unit(courses.reshape(len(courses), -1)).reshape(courses.shape)
    references = [_shuffled(courses, rng) for _ in range(_REFERENCES)]
    scores = _scores(courses.reshape(len(courses), -1), labels, references)
    figures, differs = {"score": scores}, scores >= _LEAST_SCORE
    if n_resamples is not None:
        from scipy.stats import false_discovery_control

        def clustered_again(own: np.random.Generator) -> Floats:
            rows, stream = _shuffled(courses, own), RStream(int(own.integers(R_INTEGER_MAX)))
            found = skmeans(rows, len(scores), stream, method="pclust").labels
            return _scores(rows, np.unique(found, return_inverse=True)[1], references)

        null = np.sort(np.concatenate(threaded_map(clustered_again, rng.spawn(n_resamples))))
        pvalues = (len(null) - np.searchsorted(null, scores) + 1) / (len(null) + 1)
        adjusted = false_discovery_control(pvalues)
        figures, differs = figures | {"pvalue": pvalues, "adjusted": adjusted}, adjusted <= alpha

    means, scatter = _log_profiles(courses, labels)
    gaps = np.sqrt(np.square(means[:, :, None] - means[:, None]).mean(axis=3))
    widest, shared = gaps.max(axis=(1, 2)), means.mean(axis=1)
    figures["fold"] = 2 ** np.ptp(means, axis=1).max(axis=1)
    differs &= (figures["fold"] >= min_fold) & (widest > scatter)
    changes = 2 ** np.ptp(shared, axis=1) >= min_fold
    alike = changes & (shared.std(axis=1) > np.maximum(widest, scatter))
    odd = np.where(differs, _odd_conditions(means, gaps), -1)
    return Calls(np.select([odd >= 0, differs, alike], [ODEP, DEP, SEP], NEP), odd, figures)


def _shuffled(courses: Floats, rng: np.random.Generator) -> Floats:
    n, n_conditions, _ = courses.shape
    orders = rng.permuted(np.tile(np.arange(n_conditions), (n, 1)), axis=1)
    return np.asarray(courses[np.arange(n)[:, None], orders].reshape(n, -1))


def _scores(rows: Floats, labels: Ints, references: Sequence[Floats]) -> Floats:
    """√(genes near each centroid) − √(the number expected with conditions shuffled)."""
    centroids, sizes = unit(cluster_sums(rows, labels)), np.bincount(labels)
    totals = np.bincount(labels, own_distances(rows, centroids, labels))
    typical = np.median(totals / np.maximum(sizes - 1, 1))
    radii = _REACH * (totals + _PRIOR_GENES * typical) / (sizes - 1 + _PRIOR_GENES) + 1e-12
    near = [(centroids @ one.T >= 1 - radii[:, None]).sum(axis=1) for one in (rows, *references)]
    return np.asarray(np.sqrt(near[0]) - np.sqrt(np.mean(near[1:], axis=0)))


def _log_profiles(courses: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each cluster's mean log₂ course, and its genes' standard deviation around it."""
    logs = np.log2(courses + _FLOOR * courses.mean(axis=(1, 2), keepdims=True))
    logs -= logs.mean(axis=(1, 2), keepdims=True)
    sizes = np.bincount(labels)
    means = cluster_sums(logs, labels) / sizes[:, None, None]
    squares = np.bincount(labels, np.square(logs - means[labels]).mean(axis=(1, 2)))
    return means, np.sqrt(squares / np.maximum(sizes - 1, 1))


def _odd_conditions(means: Floats, gaps: Floats) -> Ints:
    """The condition that is twice as far from the others' mean as any two of them are apart."""
    odd = np.full(len(means), -1)
    if (n_conditions := means.shape[1]) > 2:
        for condition, rest in enumerate(~np.eye(n_conditions, dtype=bool)):
            away = np.square(means[:, condition] - means[:, rest].mean(axis=1)).mean(axis=1)
            odd[np.sqrt(away) > _ODD_RATIO * gaps[:, rest][:, :, rest].max(axis=(1, 2))] = condition
    return odd
