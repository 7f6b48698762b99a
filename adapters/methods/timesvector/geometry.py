"""Clusters of directions, and their kinds. Labels count from 0, and no cluster is empty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from omiparity.core.arrays import Floats, Ints

DEP, ODEP, SEP, NEP = "DEP", "ODEP", "SEP", "NEP"
CONSTANT_FOLD = 1.5


@dataclass(frozen=True, eq=False)
class Calls:
    """Each cluster's kind, its odd condition (−1 for none), and the figures behind them."""

    kinds: NDArray[Any]
    odd: Ints
    figures: dict[str, Floats]


def unit(x: Floats) -> Floats:
    """Length 1 along the last axis."""
    return np.asarray(x / np.linalg.norm(x, axis=-1, keepdims=True))


def members_of(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def cluster_sums(x: Floats, labels: Ints) -> Floats:
    columns = x.reshape(len(x), -1).T
    sums = np.stack([np.bincount(labels, column) for column in columns], axis=1)
    return np.asarray(sums, np.float64).reshape(-1, *x.shape[1:])


def own_distances(rows: Floats, centroids: Floats, labels: Ints) -> Floats:
    """1 − cosine between each unit row and its cluster's centroid."""
    return np.asarray(np.maximum(1 - np.einsum("ij,ij->i", rows, centroids[labels]), 0))


def lower_bound(values: Floats) -> float:
    """The lower end of the mean's 99% interval. One value has none."""
    if (n := values.size) < 2:
        return np.nan
    return float(values.mean() - stdtrit(n - 1, 0.995) * values.std(ddof=1) / np.sqrt(n))


def rescued(rows: Floats, centroids: Floats, labels: Ints, kinds: NDArray[Any]) -> Ints:
    """Move each gene of an NEP cluster to the nearest other cluster whose radius holds it."""
    own = own_distances(rows, centroids, labels)
    radii = np.array([lower_bound(own[genes]) for genes in members_of(labels)])
    lost = np.flatnonzero(kinds[labels] == NEP)
    distances = np.maximum(1 - rows[lost] @ centroids.T, 0)
    inside = (distances < radii) & (kinds != NEP)
    nearest = np.where(inside, distances, np.inf).argmin(axis=1)
    moved = labels.copy()
    moved[lost] = np.where(inside.any(axis=1), nearest, labels[lost])
    return moved


def silhouettes(rows: Floats, labels: Ints) -> Floats:
    """Cosine silhouette widths. A mean of cosines is the cosine with a mean, so no pair is held."""
    sizes, genes = np.bincount(labels), np.arange(len(rows))
    if len(sizes) < 2:
        return np.full(len(rows), np.nan)
    means = np.maximum(1 - rows @ (cluster_sums(rows, labels).T / sizes), 0)
    within = means[genes, labels] * (sizes / np.maximum(sizes - 1, 1))[labels]
    means[genes, labels] = np.inf
    between = means.min(axis=1)
    larger = np.maximum(within, between)
    defined = (sizes[labels] > 1) & (larger > 1e-14)
    return np.asarray(np.divide(between - within, larger, out=np.zeros(len(rows)), where=defined))
