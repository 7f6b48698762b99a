"""iClusterBayes (Mo et al. 2018), from the package iClusterPlus."""

from collections.abc import Mapping
from typing import Any

from omiparity.adapters.methods._common.cluster_counts import K_MAX, check_k, optional_k
from omiparity.adapters.methods._common.likelihoods import check_types, types
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, Param, Spec, Takes
from omiparity.core.errors import RefusalError

_MOST_VIEWS = 6


def _check(problem: Problem, params: Mapping[str, Any]) -> None:
    check_k(problem, params)
    check_types(problem, params)
    if (count := len(problem.views.parts)) > _MOST_VIEWS:
        raise RefusalError(f"iClusterBayes takes at most {_MOST_VIEWS} views, not {count}.")


ICLUSTERBAYES = Spec(
    name="iClusterBayes",
    summary="A Bayesian latent variable model of the views, then k-means",
    gives=Gives.LABELS,
    params=(
        optional_k("the one whose k − 1 variables have the highest deviance ratio", minimum=2),
        K_MAX,
        types("binomial"),
        Param("n_burnin", int, 1000, "Steps of the sampler that are discarded.", minimum=1),
        Param("n_draw", int, 1200, "Steps of the sampler that are kept.", minimum=2),
        Param("prior_gamma", float, 0.1, "Chance that a feature counts.", minimum=0, maximum=1),
        Param("sdev", float, 0.5, "Step size of the latent variables' sampler.", minimum=0),
    ),
    takes=(Takes.VIEWS, Takes.OBSERVATIONS),
    chooses_k=True,
    random=True,
    check=_check,
)

METHODS = (RMethod(ICLUSTERBAYES, "iClusterPlus::iClusterBayes", __file__),)
