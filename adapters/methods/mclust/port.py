"""The fit of every model and number of components, and the choice among them by BIC."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from omiparity.adapters.methods.mclust.covariances import (
    DIAGONAL,
    ELLIPSOIDAL,
    UNIVARIATE,
    count_parameters,
)
from omiparity.adapters.methods.mclust.em import Mixture, maximize, run_em, single_gaussian
from omiparity.adapters.methods.mclust.moments import EPSILON, ROOT_EPSILON, SingularError
from omiparity.adapters.methods.mclust.starts import starting_partitions
from omiparity.adapters.numerics.blas import single_threaded
from omiparity.core.arrays import Bools, Floats, Ints
from omiparity.core.compiled import threaded_map
from omiparity.core.errors import RefusalError
from omiparity.core.fit import Fit
from omiparity.core.stream import RStream

_SUBSET = 2000  # of more rows than this, only a sample is used for the start
_DEFAULT_KS = range(1, 10)
_NEVER_REFRESHED = ("VEE", "EVE", "VVE", "VEV")  # R's mstep never reports success for these
_COLLINEAR = (
    "The columns are linearly dependent, so one Gaussian wins by a likelihood that is rounding "
    "error, here as in R. Drop a column, or name diagonal models."
)
# Below this many products a pass, threads mostly wait for the interpreter.
_WORTH_THREADS = 20_000


@dataclass(frozen=True, eq=False)
class _Candidate:
    model: str
    k: int
    mixture: Mixture
    loglik: float
    df: int
    bic: float


@single_threaded()
def mclust(
    x: Floats,
    stream: RStream,
    ks: Sequence[int] | None = None,
    models: Sequence[str] | None = None,
    *,
    bic_table: bool = False,
) -> Fit:
    """Fit each of `models` with each of `ks` components, and keep the one of highest BIC.

    Constant columns are dropped. The defaults are 1 to 9 components, and every model that the
    shape of `x` allows.
    """
    varying = x.min(axis=0) < x.max(axis=0)
    if not varying.any():
        raise RefusalError("Mclust has no data to fit: every column is constant.")
    x = x if varying.all() else np.ascontiguousarray(x[:, varying])
    n, p = x.shape
    models = _checked_models(models, n, p)
    ks = sorted({k for k in ks or _DEFAULT_KS if k <= n})
    if not ks or ks[-1] > _SUBSET:
        raise RefusalError(f"Mclust cannot start more than {min(n, _SUBSET)} components here.")
    with np.errstate(all="ignore"):
        search = _Search(x, ks, stream)
    pairs = [(model, k) for k in ks for model in models]
    products = x.size * (p if set(models) & set(ELLIPSOIDAL) else 1)
    found = threaded_map(search.fit, pairs, work=np.inf if products >= _WORTH_THREADS else 0)
    if not any(found):
        raise RefusalError(
            f"No model could be fitted to {n} rows and {p} columns: each has a singular "
            "covariance or an empty component. Try fewer components, or a diagonal model."
        )
    best = min(filter(None, found), key=lambda one: (-one.bic, str(one.k), one.model))
    fit = search.result(best, varying)
    if bic_table:
        table = np.array([one.bic if one else np.nan for one in found]).reshape(len(ks), -1)
        fit = replace(fit, values={**fit.values, "BIC": table})
    return fit


def _checked_models(models: Sequence[str] | None, n: int, p: int) -> Sequence[str]:
    if models is None:
        return UNIVARIATE if p == 1 else DIAGONAL if n <= p else DIAGONAL + ELLIPSOIDAL
    if any((model in UNIVARIATE) != (p == 1) for model in models):
        raise RefusalError(
            f"E and V are the models for one variable, and the others for several. {p} vary here."
        )
    return models


class _Search:
    def __init__(self, x: Floats, ks: Sequence[int], stream: RStream) -> None:
        n, p = x.shape
        self.x, self.columns = x, np.ascontiguousarray(x.T)
        self.sample = x[stream.sample(n, _SUBSET) - 1] if n > _SUBSET else x
        several = [k for k in ks if k > 1]
        self.starts = starting_partitions(self.sample, several, wide=n <= p) if several else {}

    def fit(self, pair: tuple[str, int]) -> _Candidate | None:
        model, k = pair
        try:
            with np.errstate(all="ignore"):
                if k == 1:
                    mixture, loglik = single_gaussian(model, self.x)
                else:
                    mixture, loglik = run_em(model, self.x, self.columns, self._start(model, k))
        except (SingularError, LinAlgError):
            return None
        n, p = self.x.shape
        df = count_parameters(model, k, p)
        return _Candidate(model, k, mixture, loglik, df, 2 * loglik - df * log(n))

    def _start(self, model: str, k: int) -> Floats:
        z: Floats = (self.starts[k] == np.arange(k)[:, None]).astype(np.float64)
        if self.sample is self.x:
            return z
        return _lone_step(model, self.sample, z).memberships(self.columns)[0]

    def result(self, best: _Candidate, varying: Bools) -> Fit:
        mixture, z = best.mixture, np.ones((1, len(self.x)))
        if best.k > 1:
            z = mixture.memberships(self.columns)[0]
            stale = ((mixture.proportions - z.mean(axis=1)) ** 2).sum() > ROOT_EPSILON
            if (stale or self.sample is not self.x) and best.model not in _NEVER_REFRESHED:
                with suppress(SingularError), np.errstate(all="ignore"):
                    mixture = _lone_step(best.model, self.x, z)

        def predict(new: Floats) -> Ints:
            columns = np.ascontiguousarray(new[:, varying].T)
            if not np.isfinite(columns).all():
                raise RefusalError("The new rows have missing or infinite values.")
            return np.asarray(mixture.memberships(columns)[0].argmax(axis=0) + 1)

        values = {
            "modelName": best.model if best.k > 1 else _single_name(best.model),
            "G": best.k,
            "loglik": best.loglik,
            "df": best.df,
            "bic": best.bic,
            "icl": best.bic + 2 * float(np.log(z.max(axis=0)).sum()),
            "z": z.T,
        }
        left = mixture.covariances.variances / self.x.var(axis=0)
        collinear = values["modelName"] == "XXX" and left.min() < EPSILON
        return Fit(
            labels=z.argmax(axis=0) + 1,
            values=values | _shown(mixture),
            warnings=(_COLLINEAR,) if collinear else (),
            predictor=predict,
        )


def _lone_step(model: str, x: Floats, z: Floats) -> Mixture:
    """R's ``mstep``, which unlike the step inside EM refuses EEE a component of one row."""
    if model == "EEE" and z.sum(axis=1).min() <= 1:
        raise SingularError
    return maximize(model, x, z)


def _single_name(model: str) -> str:
    if model in UNIVARIATE:
        return "X"
    return "XXX" if model in ELLIPSOIDAL else "XII" if model[1] == "I" else "XXI"


def _shown(mixture: Mixture) -> dict[str, Any]:
    shown, covariances = {"pro": mixture.proportions, "mean": mixture.means}, mixture.covariances
    if covariances.axes is None:
        return shown | {"sigma": np.broadcast_to(covariances.variances, mixture.means.shape).copy()}
    return shown | {"sigma": covariances.matrices(len(mixture.means))}
