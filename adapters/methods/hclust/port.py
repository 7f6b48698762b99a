"""Agglomerative clustering with the tie rule and the arithmetic of R's ``hclust``.

A cluster is known by its first row. Each remembers its nearest *later* cluster, and the closest
such pair merges; among equals the earliest wins. A remembered neighbour is displaced only by one
that is strictly nearer, or when it merges.
"""

import numpy as np

from omiparity.adapters.numerics.pairs import pair_offset
from omiparity.adapters.numerics.registers import multiply_add
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import compiled, inlined
from omiparity.core.errors import RefusalError

LINKAGES = ("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")
_WARD, _WARD_SQUARED, _SINGLE, _COMPLETE, _AVERAGE, _MCQUITTY, _MEDIAN, _CENTROID = range(8)


def agglomerate(distances: Floats, sizes: Floats, linkage: str) -> tuple[Ints, Floats]:
    """R's ``merge`` and ``height``. The condensed `distances` are overwritten."""
    code = LINKAGES.index(linkage)
    with np.errstate(over="ignore"):
        if code == _WARD_SQUARED:
            np.square(distances, out=distances)
    merge, height = _agglomerate(distances, sizes.copy(), code)
    if not np.isfinite(height).all():
        raise RefusalError(f"The distances are so large that {linkage} linkage overflows.")
    return merge, np.sqrt(height) if code == _WARD_SQUARED else height


@inlined
def _lance_williams(
    linkage: int, to_a: float, to_b: float, between: float, a: float, b: float, other: float
) -> float:
    """The distance from the union of clusters of sizes `a` and `b` to one of size `other`."""
    if linkage == _SINGLE:
        return min(to_a, to_b)
    if linkage == _COMPLETE:
        return max(to_a, to_b)
    if linkage == _AVERAGE:
        return multiply_add(a, to_a, b * to_b) / (a + b)
    if linkage == _MCQUITTY:
        return (to_a + to_b) / 2
    if linkage == _MEDIAN:
        return (to_a + to_b - between / 2) / 2
    if linkage == _CENTROID:
        return (multiply_add(a, to_a, b * to_b) - a * b * between / (a + b)) / (a + b)
    both = multiply_add(a + other, to_a, (b + other) * to_b)
    return multiply_add(-other, between, both) / (a + b + other)


@compiled
def _nearest(distances: Floats, offset: int, candidates: Ints) -> tuple[int, float]:
    best, smallest = 0, np.inf
    for candidate in candidates:
        distance = distances[np.uint64(offset + candidate)]
        if distance < smallest:
            best, smallest = candidate, distance
    return best, smallest


@compiled
def _agglomerate(distances: Floats, sizes: Floats, linkage: int) -> tuple[Ints, Floats]:
    n = len(sizes)
    merge, height = np.zeros((n - 1, 2), np.int64), np.full(n - 1, np.inf)
    clusters = np.arange(n)  # those not yet absorbed, in order
    names = -np.arange(1, n + 1)  # as `merge` calls them
    neighbour, gap = np.empty(n, np.int64), np.empty(n)
    equalled = np.zeros(n, np.bool_)  # an earlier cluster has come as near as the neighbour
    fresh = np.empty(n)
    for row in range(n):
        neighbour[row], gap[row] = _nearest(distances, pair_offset(n, row), clusters[row + 1 :])

    for step in range(n - 1):
        left = n - step - 1
        a, between = _nearest(gap, 0, clusters[:left])
        if not np.isfinite(between):
            break
        b = neighbour[a]
        height[step] = between
        a_first = names[a] < names[b] or max(names[a], names[b]) < 0
        merge[step, 0] = names[a] if a_first else names[b]
        merge[step, 1] = names[b] if a_first else names[a]
        names[a] = step + 1

        # This loop only loads and stores, so that its cache misses overlap.
        kept, size_a, size_b = 0, sizes[a], sizes[b]
        for other in clusters[: left + 1]:
            if other == b:
                continue
            if other != a:
                with_a = np.uint64(pair_offset(n, min(a, other)) + max(a, other))
                with_b = np.uint64(pair_offset(n, min(b, other)) + max(b, other))
                to_a, to_b = distances[with_a], distances[with_b]
                distances[with_a] = fresh[kept] = _lance_williams(
                    linkage, to_a, to_b, between, size_a, size_b, sizes[other]
                )
            clusters[kept] = other
            kept += 1
        sizes[a] += size_b

        for place in range(left):
            other = clusters[place]
            if other > b:
                break
            lost_neighbour = neighbour[other] == a or neighbour[other] == b
            if other < a and fresh[place] <= gap[other]:
                if fresh[place] < gap[other] or (lost_neighbour and not equalled[other]):
                    neighbour[other], gap[other], equalled[other] = a, fresh[place], False
                    continue
                equalled[other] |= a < neighbour[other]
            if lost_neighbour:
                later = clusters[place + 1 : left]
                neighbour[other], gap[other] = _nearest(distances, pair_offset(n, other), later)
                equalled[other] = False
    return merge, height


@compiled
def leaf_order(merge: Ints) -> Ints:
    """The rows from left to right in the dendrogram, numbered from 1."""
    n = len(merge) + 1
    order, pending = np.empty(n, np.int64), np.empty(n, np.int64)
    pending[0], waiting, placed = n - 1, 1, 0
    while waiting:
        waiting -= 1
        node = pending[waiting]
        if node < 0:
            order[placed] = -node
            placed += 1
        else:
            pending[waiting], pending[waiting + 1] = merge[node - 1, 1], merge[node - 1, 0]
            waiting += 2
    return order


@compiled
def cut_tree(merge: Ints, k: int) -> Ints:
    """The clusters after all but the last `k` − 1 merges, numbered by first appearance."""
    n = len(merge) + 1
    root = np.arange(2 * n)  # rows first, then merges
    for step in range(n - k - 1, -1, -1):
        for node in merge[step]:
            root[-node - 1 if node < 0 else n + node - 1] = root[n + step]
    numbers, labels, found = np.zeros(2 * n, np.int64), np.empty(n, np.int64), 0
    for row in range(n):
        if numbers[root[row]] == 0:
            found += 1
            numbers[root[row]] = found
        labels[row] = numbers[root[row]]
    return labels
