"""Gaussian mixtures: ``mclust::Mclust``."""

from dataclasses import replace

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods.mclust.covariances import MODELS
from omiparity.adapters.methods.mclust.port import mclust
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, K, Param, Shape, Spec
from omiparity.core.errors import RefusalError
from omiparity.core.fit import Fit

_K = replace(
    K, required=False, many=True, r_name="G", doc="Numbers of components to try. By default 1 to 9."
)
_MODELS = Param(
    "modelNames",
    str,
    None,
    "Covariance models to try. By default all, or the diagonal ones if columns are not fewer "
    "than rows.",
    choices=MODELS,
    many=True,
)

MCLUST = Spec(
    name="Mclust",
    summary="Gaussian mixture by EM, chosen by BIC",
    gives=Gives.LABELS,
    params=(
        _K,
        _MODELS,
        Param("bic_table", bool, False, "Also give BIC, with k as rows and models as columns."),
    ),
    random=True,
    shapes=dict.fromkeys(("pro", "mean", "sigma"), Shape.BY_CLUSTER),
)


def _port(
    problem: Problem,
    *,
    k: tuple[int, ...] | None,
    modelNames: tuple[str, ...] | None,
    bic_table: bool,
) -> Fit:
    models = None if modelNames is None else tuple(dict.fromkeys(modelNames))
    return mclust(problem.numbers, problem.stream, k, models, bic_table=bic_table)


_COVARIANCE_TYPES = {"VII": "spherical", "VVI": "diag", "EEE": "tied", "VVV": "full"}


def _sklearn(
    problem: Problem, *, k: tuple[int, ...] | None, modelNames: tuple[str, ...] | None
) -> Fit:
    from sklearn.mixture import GaussianMixture

    x = problem.numbers
    n, p = x.shape
    candidates = (
        (name, GaussianMixture(count, covariance_type=_COVARIANCE_TYPES[name]))
        for name in modelNames or tuple(_COVARIANCE_TYPES)[: 2 if n <= p else None]
        for count in k or range(1, 10)
        if count <= n
    )
    fitted = (
        (name, model.set_params(random_state=problem.random_state).fit(x))
        for name, model in candidates
    )
    if (best := min(fitted, key=lambda one: one[1].bic(x), default=None)) is None:
        raise RefusalError(f"A mixture of {n} rows cannot have more components than that.")
    name, model = best
    return Fit(
        labels=model.predict(x).astype(np.int64) + 1,
        values={
            "modelName": name,
            "G": model.n_components,
            "loglik": float(model.score(x)) * n,
            "bic": -float(model.bic(x)),  # in R's sign, where higher is better
            "pro": model.weights_,
            "mean": model.means_,
        },
        predictor=lambda new: model.predict(new).astype(np.int64) + 1,
    )


_SKLEARN = replace(MCLUST, params=(_K, replace(_MODELS, choices=tuple(_COVARIANCE_TYPES))))

METHODS = (
    RMethod(MCLUST, "mclust::Mclust", __file__, predicts=True),
    PythonMethod(MCLUST, _port),
    PythonMethod(_SKLEARN, _sklearn, "sklearn", ("sklearn.mixture",)),
)
