"""k-means on views side by side, with k by the elbow, as Rappoport and Shamir (2018) ran it."""

from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods._common.cluster_counts import (
    K_MAX,
    KMeansForEach,
    candidates,
    check_k,
    elbow,
    optional_k,
    starts,
)
from omiparity.adapters.methods.kmeans import KMEANS
from omiparity.adapters.problem import Problem
from omiparity.core.fit import Fit

JOINED_KMEANS = replace(
    KMEANS,
    name="joined-kmeans",
    summary="k-means on joined views, with k by the elbow",
    params=(optional_k("the elbow of the within-cluster sum of squares"), K_MAX, starts(60)),
    chooses_k=True,
    check=check_k,
)


def _fit(problem: Problem, *, k: int | None, k_max: int, nstart: int) -> Fit:
    x = problem.numbers
    values: dict[str, Any] = {}
    ks = [k] if k else candidates(len(x), k_max, first=1)
    search = KMeansForEach(x, problem.stream, ks, nstart)
    if k is None:
        squares = np.array([one.values["tot_withinss"] for one in search.fits.values()])
        k = elbow(squares) + 1
        values = {"k_tried": np.array(list(search.fits)), "k_withinss": squares}
    fit = search.keep(k)
    return replace(fit, values={**fit.values, "k": k, **values})


METHODS = (PythonMethod(JOINED_KMEANS, _fit),)
