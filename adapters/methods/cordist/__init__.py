"""Correlation distances between rows: ``MKmisc::corDist``."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods.cordist.port import cosine, kendall, spearman
from omiparity.adapters.methods.dist import sklearn_distances
from omiparity.adapters.numerics.distances import dist
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, Param, Spec
from omiparity.core.errors import RefusalError
from omiparity.core.fit import Fit
from omiparity.core.memory import require_pairs_fit

_SIMILARITIES = {"kendall": kendall, "spearman": spearman, "cosine": cosine}
_METHOD = Param("method", str, "pearson", "The correlation.", choices=("pearson", *_SIMILARITIES))


def _check(problem: Problem, params: Mapping[str, Any]) -> None:
    if len(problem.x) < 2:
        raise RefusalError("corDist needs at least 2 rows.")
    require_pairs_fit(len(problem.x), copies=0.5 if params["method"] == "pearson" else 4)


CORDIST = Spec(
    name="corDist",
    summary="1 − correlation between rows, over the columns that both have",
    gives=Gives.VALUES,
    params=(_METHOD, Param("abs", bool, False, "Use the correlation's absolute value.")),
    finite=False,
    check=_check,
)


def _port(problem: Problem, *, method: str, abs: bool) -> Fit:
    from scipy.spatial.distance import squareform

    if method == "pearson":
        distances = dist(problem.numbers, "pearson")
        if abs:
            np.minimum(distances, 2 - distances, out=distances)
    else:
        with np.errstate(all="ignore"):
            similarities = squareform(_SIMILARITIES[method](problem.numbers), checks=False)
        distances = 1 - (np.abs(similarities) if abs else similarities)
    undefined = np.isnan(distances).sum()
    warning = f"{undefined} distances are missing: a row is constant, or shares too few values."
    return Fit(values={"distances": distances}, warnings=(warning,) if undefined else ())


def _sklearn(problem: Problem, *, method: str) -> Fit:
    return sklearn_distances(problem, method)


_SKLEARN = replace(CORDIST, params=(replace(_METHOD, choices=("pearson", "cosine")),), finite=True)

METHODS = (
    RMethod(CORDIST, "MKmisc::corDist", __file__),
    PythonMethod(CORDIST, _port, imports=("scipy.spatial.distance",)),
    PythonMethod(_SKLEARN, _sklearn, "sklearn", ("sklearn.metrics",)),
)
