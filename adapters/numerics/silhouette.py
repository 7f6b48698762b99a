"""Silhouette widths (Rousseeuw 1987), with the same bits as ``cluster::silhouette``."""

from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled_without_allocation
from omiparity.core.errors import InputError, RefusalError


def silhouette_widths(condensed: Floats, labels: Any) -> Floats:
    """Each row's silhouette width.

    Parameters
    ----------
    condensed : array of shape (n_rows * (n_rows - 1) / 2,)
        The distances between rows.
    labels : array of shape (n_rows,)
        Clusters, by position, under any names.

    Returns
    -------
    ndarray of shape (n_rows,)
        0 for a row that is alone in its cluster. NaN throughout if there is one cluster, or as
        many as rows, where R gives ``NA``.

    Examples
    --------
    >>> silhouette_widths(np.array([1.0, 4.0, 2.0]), [1, 1, 2])
    array([0.75, 0.5 , 0.  ])
    """
    n_rows = (1 + isqrt(1 + 8 * len(condensed))) // 2
    return widths_and_neighbors(condensed, cluster_codes(labels, n_rows)[0])[0]


def cluster_codes(labels: Any, n: int) -> tuple[Ints, Any]:
    """Clusters numbered from 0 in the order of their names, and those names."""
    if np.shape(labels) != (n,):
        raise InputError(f"There must be one label for each of the {n} rows.")
    codes, names = pd.factorize(np.asarray(labels), sort=True)
    if (codes < 0).any():
        raise RefusalError(f"The label of row {codes.argmin() + 1} is missing.")
    return codes.astype(np.int64), names


def widths_and_neighbors(condensed: Floats, codes: Ints) -> tuple[Floats, Ints | None]:
    """The widths, and each row's nearest other cluster, for clusters numbered from 0."""
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes):
        return np.full(len(codes), np.nan), None
    within, between, neighbors = mean_distances(condensed, codes)
    with np.errstate(all="ignore"):
        widths = (between - within) / np.maximum(within, between)
    return np.where((sizes[codes] > 1) & (within != between), widths, 0.0), neighbors


def mean_distances(condensed: Floats, codes: Ints) -> tuple[Floats, Floats, Ints]:
    """Each row's mean distance to its own cluster and to the nearest other, and that cluster."""
    rows, sizes = np.arange(len(codes)), np.bincount(codes)
    means = np.zeros((len(sizes), len(rows)))
    _add_by_cluster(condensed, codes, means, np.empty(len(sizes)))
    if not np.isfinite(means).all():
        raise RefusalError("Silhouette widths need distances that are not missing or infinite.")
    within = means[codes, rows] / np.maximum(sizes[codes] - 1, 1)
    means /= sizes[:, None]
    means[codes, rows] = np.inf
    neighbors = means.argmin(axis=0)
    return within, means[neighbors, rows], neighbors


@compiled_without_allocation
def _add_by_cluster(condensed: Floats, codes: Ints, sums: Floats, running: Floats) -> None:
    """Add up each row's distances to each cluster's members, in the order of those members."""
    n = len(codes)
    for row in range(n - 1):
        onward = condensed[pair_offset(n, row) + row + 1 : pair_offset(n, row) + n]
        later_codes, later_sums = codes[row + 1 :], sums[codes[row], row + 1 :]
        for cluster in range(len(running)):
            running[cluster] = sums[cluster, row]
        for place in range(len(onward)):
            running[np.uint64(later_codes[place])] += onward[place]
        for cluster in range(len(running)):
            sums[cluster, row] = running[cluster]
        for place in range(len(onward)):
            later_sums[place] += onward[place]
