"""NEMO's network: how alike two samples are, relative to their neighbourhoods, over their views."""

from collections.abc import Iterable

import numpy as np

from omiparity.adapters.methods.snf.port import affinity, levelled
from omiparity.adapters.numerics.kernel_functions import require_finite_kernel
from omiparity.adapters.numerics.view_kernels import squared_distances
from omiparity.core.arrays import Floats, Ints

_SIGMA = 0.5


@np.errstate(all="ignore")
def relative_similarity(x: Floats, neighbours: int) -> Floats:
    """Each pair's share of the one's strongest affinities, plus its share of the other's.

    A sample is among its own neighbours, and all that tie with the last one count.
    """
    affinities, limit = levelled(affinity(squared_distances(x), neighbours, _SIGMA), neighbours)
    affinities *= affinities >= limit
    affinities /= affinities.sum(axis=1, keepdims=True)
    require_finite_kernel(affinities)
    return affinities + affinities.T


def mean_network(similarities: Iterable[tuple[Ints, Floats]], n: int) -> Floats:
    """The mean over the views that hold both samples. A pair without one gets the mean pair's."""
    total, counts = np.zeros((2, n, n))
    for rows, similarity in similarities:
        index = np.s_[:, :] if np.array_equal(rows, np.arange(n)) else np.ix_(rows, rows)
        total[index] += similarity
        counts[index] += 1
    shared = counts > 0
    network: Floats = np.divide(total, counts, out=total, where=shared)
    if not shared.all():
        network[~shared] = network[np.tril(shared, -1)].mean()
    return network
