"""The eigenproblem that classical scaling solves, by which a port's axes are judged."""

import numpy as np

from omiparity.adapters.metrics import distances_of
from omiparity.adapters.numerics.eigen import centred_eigenpairs
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Decomposition, Fields
from omiparity.core.arrays import Floats
from omiparity.core.precomputed import Distances

_EPSILON = float(np.finfo(float).eps)
# For distances that are Euclidean already, the additive constant is a double root at 0, which can
# be found only to half of the digits. This share of the largest distance allows 100 times that.
_ZERO_CONSTANT = 100 * _EPSILON**0.5


def decomposition(
    problem: Problem, params: Fields, own: Fields, reference: Fields
) -> Decomposition:
    distances = _distances(problem, params)
    error, constants, constant = 0.0, {}, float(np.ravel(reference["ac"])[0])
    if params["metric"] in ("pearson", "cosine"):  # 1 − r loses digits near r = 1
        error = _EPSILON / (distances.max() or 1.0)
    bound = _ZERO_CONSTANT * distances.max()
    if params["add"] and abs(constant) <= bound:
        given = np.ravel(own.get("ac", ()))
        if given.shape == (1,) and abs(given[0]) <= bound:
            constants["ac"] = constant = float(given[0])
        else:
            error = _EPSILON**0.5
    values, vectors, size = centred_eigenpairs(Distances(distances + constant).square() ** 2 / -2)

    def n_axes(values: Floats) -> int:
        return int((values[: params["dims"]] > 0).sum())

    def fields(values: Floats, vectors: Floats) -> Fields:
        kept = np.maximum(values[: vectors.shape[1]], 0)
        goodness = kept.sum() / np.array([np.abs(values).sum(), values[values > 0].sum()])
        return {"embedding": vectors * np.sqrt(kept), "eig": values, "GOF": goodness, **constants}

    return Decomposition(
        values=values, vectors=vectors, size=size, error=error, n_axes=n_axes, fields=fields
    )


def _distances(problem: Problem, params: Fields) -> Floats:
    """SciPy's where they are R's, since ours are slow in an install without numba."""
    from scipy.spatial.distance import pdist

    x = problem.x
    if isinstance(x, np.ndarray) and params["metric"] == "euclidean" and np.isfinite(x).all():
        return pdist(x)
    return distances_of(problem, params["metric"], params["p"])
