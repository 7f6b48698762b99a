"""k-means: ``stats::kmeans``."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods.kmeans.port import ALGORITHMS, kmeans
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, K, Param, Shape, Spec
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit

_NSTART = Param("nstart", int, 1, "Random starts, of which the best is kept.", minimum=1)
_ITER_MAX = Param("iter_max", int, 10, "Most iterations.", minimum=1)


def _check(problem: Problem, params: Mapping[str, Any]) -> None:
    k, centers = params["k"], params["centers"]
    if k is None and centers is None:
        raise InputError("kmeans needs k, the number of clusters, or starting centers.")
    if centers is None:
        return
    if centers.size < 2 or centers.ndim > 2:
        raise InputError("centers is a matrix of starting centres. Give their number as k.")
    if k not in (None, len(centers)):
        raise InputError(f"k is {k}, but there are {len(centers)} starting centers.")


KMEANS = Spec(
    name="kmeans",
    summary="k-means",
    gives=Gives.LABELS,
    params=(
        replace(K, required=False, r_name="centers"),
        Param("centers", np.ndarray, None, "Starting centres, one to a row, instead of k."),
        _ITER_MAX,
        _NSTART,
        Param("algorithm", str, ALGORITHMS[0], "Forgy is Lloyd's other name.", choices=ALGORITHMS),
    ),
    random=True,
    shapes=dict.fromkeys(("centers", "withinss", "size"), Shape.BY_CLUSTER),
    check=_check,
)


def _port(problem: Problem, **params: Any) -> Fit:
    return kmeans(problem.numbers, problem.stream, **params)


def _sklearn(problem: Problem, *, k: int, iter_max: int, nstart: int) -> Fit:
    from sklearn.cluster import KMeans

    model = KMeans(k, n_init=nstart, max_iter=iter_max, random_state=problem.random_state)
    model.fit(problem.numbers)
    return Fit(
        labels=model.labels_.astype(np.int64) + 1,
        values={"centers": model.cluster_centers_, "tot_withinss": float(model.inertia_)},
        predictor=lambda new: model.predict(new).astype(np.int64) + 1,
    )


_SKLEARN = replace(KMEANS, params=(K, replace(_ITER_MAX, default=300), _NSTART), check=None)

METHODS = (
    RMethod(KMEANS, "stats::kmeans", __file__),
    PythonMethod(KMEANS, _port),
    PythonMethod(_SKLEARN, _sklearn, "sklearn", ("sklearn.cluster",)),
)
