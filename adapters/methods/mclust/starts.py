"""The partitions from which EM starts: quantiles of one variable, or else a tree."""

from collections.abc import Sequence
from math import log

import numpy as np
import pandas as pd

from omiparity.adapters.methods.hclust.port import agglomerate, cut_tree
from omiparity.adapters.numerics.quantiles import sorted_quantiles
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled, compiled_without_allocation, in_any_order, inlined
from omiparity.core.errors import RefusalError

_EPSILON = float(np.finfo(np.float64).eps)
# A cluster is a row of these numbers, followed by its centroid and its scatter's leading row.
_SIZE, _TRACE, _TERM, _KEPT_TRACE, _CENTROID = range(5)


def starting_partitions(x: Floats, ks: Sequence[int], *, wide: bool) -> dict[int, Ints]:
    """Labels from 0 for each k. `wide` data merge by Ward's criterion, others by VVV's."""
    if x.shape[1] == 1:
        return {k: _by_quantiles(x[:, 0], k) for k in ks}
    scores = _half_whitened(x)
    merge = _ward_tree(scores) if wide else _gaussian_tree(scores)
    return {k: cut_tree(merge, k) - 1 for k in ks}


def _by_quantiles(x: Floats, k: int) -> Ints:
    ordered = np.sort(x)
    # Where values repeat, finer quantiles are taken until enough of them are distinct.
    for count in range(k + 1, (len(x) + 1) * (k + 1)):
        cuts = pd.unique(sorted_quantiles(ordered, np.linspace(0, 1, count)))
        if len(cuts) > k:
            cuts = np.delete(cuts, np.diff(cuts).argsort(kind="stable")[: len(cuts) - k - 1])
            return np.searchsorted(cuts[1:-1], x, side="right")
    raise RefusalError(f"The values are too much alike to start {k} components.")


def _half_whitened(x: Floats) -> Floats:
    """The left singular vectors of the standardised data, times the singular values' roots."""
    x = x[:, x.min(axis=0) < x.max(axis=0)]
    scaled = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    if not scaled.size or not np.isfinite(scaled).all():
        raise RefusalError("The columns cannot be standardised: their spread is 0 or infinite.")
    if len(x) <= x.shape[1]:
        squares, vectors = np.linalg.eigh(scaled @ scaled.T)
        return np.ascontiguousarray((vectors * np.maximum(squares, 0) ** 0.25)[:, ::-1])
    vectors, values, _ = np.linalg.svd(scaled, full_matrices=False)
    return np.ascontiguousarray(vectors * np.sqrt(values))


def _ward_tree(scores: Floats) -> Ints:
    products = scores @ scores.T
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
    condensed = squares[np.triu_indices(len(scores), 1)]
    return agglomerate(condensed, np.ones(len(scores)), "ward.D")[0]


def _gaussian_tree(scores: Floats) -> Ints:
    """Merge so as to raise Σ n log(|W/n| + (tr W + α)/n) least, over clusters' scatters W.

    mclust keeps a cluster's whole scatter only until the next merge. After that, each row of its
    Cholesky factor is read back as the tail of the first row, so that the determinant (but not
    the trace) is of another matrix. R's starts depend on this, and so it is reproduced.
    """
    n, p = scores.shape
    alpha = max(float(scores.var(axis=0).mean()), _EPSILON)
    clusters = np.zeros((n, _CENTROID + 2 * p))
    clusters[:, _SIZE], clusters[:, _TERM] = 1, log(alpha)
    clusters[:, _CENTROID : _CENTROID + p] = scores
    return _merge_all(clusters, np.empty(n * (n - 1) // 2), alpha, np.zeros((2, p, p)))


@compiled
def _merge_all(clusters: Floats, costs: Floats, alpha: float, matrices: Floats) -> Ints:
    """Of equal costs the last wins, and the last cluster takes the place of an absorbed one."""
    n, p = len(clusters), matrices.shape[1]
    newest, work = matrices[0], matrices[1]
    merge, nodes = np.empty((n - 1, 2), np.int64), np.empty(n, np.int64)
    partners = np.zeros(n, np.int64)  # each cluster's cheapest among those before it
    lowest = np.empty(n)
    for high in range(n):
        nodes[high] = -high - 1
        for low in range(high):
            costs[_pair(low, high)] = _cost(clusters, low, high, newest, 0.0, alpha, work)
        partners[high], lowest[high] = _cheapest(costs, high)
    latest = -1
    for step in range(n - 1):
        last = n - step - 1
        gone = 1
        for high in range(2, last + 1):
            if lowest[high] <= lowest[gone]:
                gone = high
        kept = partners[gone]
        merge[step, 0], merge[step, 1], nodes[kept] = nodes[kept], nodes[gone], step + 1
        _unite(clusters, kept, gone, latest, lowest[gone], newest)
        latest, nodes[gone] = kept, nodes[last]
        for field in range(clusters.shape[1]):
            clusters[gone, field] = clusters[last, field]
        spread = 0.0
        for column in range(p):
            spread += newest[column, column]
        for other in range(last):
            if gone < last and other != gone:
                costs[_pair(other, gone)] = costs[_pair(other, last)]
        for other in range(last):
            if other != kept:
                cost = _cost(clusters, kept, other, newest, spread, alpha, work)
                costs[_pair(other, kept)] = cost
        for high in range(kept, last):
            if high in (kept, gone) or partners[high] in (kept, gone):
                partners[high], lowest[high] = _cheapest(costs, high)
                continue
            for low in (kept, gone):
                cost = costs[_pair(low, high)] if low < high else np.inf
                if cost < lowest[high] or (cost == lowest[high] and low > partners[high]):
                    partners[high], lowest[high] = low, cost
    return merge


@inlined
def _pair(a: int, b: int) -> int:
    return max(a, b) * (max(a, b) - 1) // 2 + min(a, b)


@inlined
def _cheapest(costs: Floats, high: int) -> tuple[int, float]:
    start, partner, lowest = _pair(0, high), 0, np.inf
    for low in range(high):
        if costs[start + low] <= lowest:
            partner, lowest = low, costs[start + low]
    return partner, lowest


@inlined
def _kept_scatter(clusters: Floats, one: int, p: int, row: int, column: int) -> float:
    """An element, with `column` ≤ `row`, of the scatter that mclust reads back."""
    lead = _CENTROID + p
    times = min(column + 1.0, clusters[one, _SIZE] - 1)
    return float(clusters[one, lead + row] * clusters[one, lead + column] * times)


@inlined
def _gap(clusters: Floats, a: int, b: int, column: int) -> float:
    return float(clusters[a, _CENTROID + column] - clusters[b, _CENTROID + column])


@in_any_order
def _squared_distance(a: Floats, b: Floats, p: int) -> float:
    total = 0.0
    for column in range(p):
        total += (a[column] - b[column]) * (a[column] - b[column])
    return total


@compiled_without_allocation
def _cost(
    clusters: Floats, a: int, b: int, scatter: Floats, spread: float, alpha: float, work: Floats
) -> float:
    """Of merging `b` with `a`, whose `scatter` has the trace `spread`."""
    p = len(scatter)
    size = clusters[a, _SIZE] + clusters[b, _SIZE]
    weight = clusters[a, _SIZE] * clusters[b, _SIZE] / size
    between = weight * _squared_distance(clusters[a][_CENTROID:], clusters[b][_CENTROID:], p)
    volume = (clusters[a, _TRACE] + clusters[b, _TRACE] + between + alpha) / size
    # The mean eigenvalue bounds the determinant, which in many dimensions is lost in rounding.
    mean_eigenvalue = (spread + clusters[b, _KEPT_TRACE] + between) / (size * p)
    if size > p and mean_eigenvalue**p > volume * _EPSILON / 4:
        for row in range(p):
            scaled_gap = weight * _gap(clusters, a, b, row)
            for column in range(row + 1):
                within = scatter[row, column] + _kept_scatter(clusters, b, p, row, column)
                work[row, column] = within + scaled_gap * _gap(clusters, a, b, column)
        volume += _determinant(work, 1 / size)
    return float(size * log(volume) - (clusters[a, _TERM] + clusters[b, _TERM]))


@inlined
def _determinant(lower: Floats, factor: float) -> float:
    """Of `factor` times a symmetric matrix, by elimination in its lower triangle."""
    product = 1.0
    for pivot in range(len(lower)):
        if lower[pivot, pivot] <= 0:
            return 0.0
        product *= lower[pivot, pivot] * factor
        inverse = 1 / lower[pivot, pivot]
        for row in range(pivot + 1, len(lower)):
            ratio = lower[row, pivot] * inverse
            for column in range(pivot + 1, row + 1):
                lower[row, column] -= ratio * lower[column, pivot]
    return product


@inlined
def _unite(clusters: Floats, a: int, b: int, latest: int, cost: float, newest: Floats) -> None:
    """Make `a` the union. `newest` is the scatter of `latest`, and becomes the union's."""
    p = len(newest)
    size = clusters[a, _SIZE] + clusters[b, _SIZE]
    share = clusters[b, _SIZE] / size
    weight = clusters[a, _SIZE] * share
    trace = clusters[a, _TRACE] + clusters[b, _TRACE]
    for row in range(p):
        scaled_gap = weight * _gap(clusters, a, b, row)
        trace += scaled_gap * _gap(clusters, a, b, row)
        for column in range(row + 1):
            total = scaled_gap * _gap(clusters, a, b, column)
            for one in (a, b):
                kept = _kept_scatter(clusters, one, p, row, column)
                total += newest[row, column] if one == latest else kept
            newest[row, column] = total
    clusters[a, _SIZE], clusters[a, _TRACE], clusters[a, _KEPT_TRACE] = size, trace, 0.0
    clusters[a, _TERM] = cost + (clusters[a, _TERM] + clusters[b, _TERM])
    scale = 1 / np.sqrt(newest[0, 0]) if newest[0, 0] > 0 else 0.0
    for column in range(p):
        clusters[a, _CENTROID + column] -= share * _gap(clusters, a, b, column)
        clusters[a, _CENTROID + p + column] = newest[column, 0] * scale
        clusters[a, _KEPT_TRACE] += _kept_scatter(clusters, a, p, column, column)
