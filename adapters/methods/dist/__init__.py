"""Distances between rows: ``stats::dist``."""

from dataclasses import replace

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.metrics import METRIC, POWER, check_metric
from omiparity.adapters.numerics.distances import dist
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, Spec
from omiparity.core.fit import Fit

DIST = Spec(
    name="dist",
    summary="Distances between rows, as the vector of pairs that R's dist holds",
    gives=Gives.VALUES,
    params=(replace(METRIC, r_name="method"), POWER),
    finite=False,
    check=check_metric,
)

# scikit-learn's names for the metrics that it has.
SKLEARN_METRICS = {name: name for name in ("euclidean", "manhattan", "canberra", "cosine")} | {
    "maximum": "chebyshev",
    "pearson": "correlation",
}
SKLEARN_METRIC = replace(METRIC, choices=tuple(SKLEARN_METRICS))


def _port(problem: Problem, *, metric: str, p: float) -> Fit:
    return Fit(values={"distances": dist(problem.numbers, metric, p)})


def sklearn_distances(problem: Problem, metric: str) -> Fit:
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    square = pairwise_distances(problem.numbers, metric=SKLEARN_METRICS[metric])
    return Fit(values={"distances": squareform(square, checks=False)})


METHODS = (
    RMethod(DIST, "stats::dist", __file__),
    PythonMethod(DIST, _port),
    PythonMethod(
        replace(DIST, params=(replace(SKLEARN_METRIC, r_name="method"),), finite=True),
        sklearn_distances,
        "sklearn",
        ("sklearn.metrics",),
    ),
)
