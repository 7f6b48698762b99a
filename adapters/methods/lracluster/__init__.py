"""LRAcluster (Wu, Wang, Zhang and Gu 2015)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from omiparity.adapters.methods._common.cluster_counts import K_MAX, check_k, optional_k, starts
from omiparity.adapters.methods._common.likelihoods import check_types, types
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import DIMS, Gives, Spec, Takes
from omiparity.core.errors import RefusalError


def _check(problem: Problem, params: Mapping[str, Any]) -> None:
    check_k(problem, params)
    check_types(problem, params)
    if (params["dims"] or 0) > (most := min(len(problem.x) - 1, problem.n_features)):
        raise RefusalError(f"dims can be at most {most} on these data, but is {params['dims']}.")


LRACLUSTER = Spec(
    name="LRAcluster",
    summary="A low-rank model of the views, then k-means",
    gives=Gives.LABELS,
    params=(
        optional_k("the one with the highest mean silhouette"),
        replace(
            DIMS,
            default=None,
            doc="The rank. By default the elbow of the explained share, from 1 to 15.",
            r_name="dimension",
        ),
        types("binary"),
        K_MAX,
        starts(60),
    ),
    takes=(Takes.VIEWS, Takes.OBSERVATIONS),
    chooses_k=True,
    random=True,
    check=_check,
)

METHODS = (RMethod(LRACLUSTER, "LRAcluster::LRAcluster", __file__, packages=("cluster",)),)
