"""The choice of a distance between rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Param
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError
from omiparity.core.memory import require_pairs_fit
from omiparity.core.precomputed import Distances

_OF_DIST = ("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
METRIC = Param(
    "metric",
    str,
    "euclidean",
    "Distance between rows: one of dist's, 1 − Pearson correlation, or 1 − cosine.",
    r_name="dist(method=)",
    choices=(*_OF_DIST, "pearson", "cosine"),
)
POWER = Param("p", float, 2.0, "Power of the Minkowski distance.", minimum=np.finfo(float).tiny)


def check_metric(problem: Problem, params: Mapping[str, Any]) -> None:
    """Refuse a choice of distance that would have no effect, or that would not fit in memory."""
    metric, power = params.get("metric", METRIC.default), params.get("p", POWER.default)
    if isinstance(problem.x, Distances) and metric != METRIC.default:
        raise InputError(f"The input is distances already, so metric={metric!r} cannot apply.")
    if power != POWER.default and metric != "minkowski":
        raise InputError(f"p is the power of metric='minkowski', but the metric is {metric!r}.")
    require_pairs_fit(len(problem.x), copies=0.5)


def distances_of(problem: Problem, metric: str = "euclidean", p: float = 2.0) -> Floats:
    """The problem's condensed distances, in a new array that the caller may overwrite."""
    from omiparity.adapters.numerics.distances import dist  # loads numba

    if isinstance(problem.x, Distances):
        return problem.x.condensed.copy()
    return dist(problem.numbers, metric, p)
