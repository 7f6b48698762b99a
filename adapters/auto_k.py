"""``k="auto"``: the number of clusters with the highest mean silhouette."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.method import Method
from omiparity.adapters.metrics import METRIC, POWER, distances_of
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Gives, Param, Spec, Takes
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Distances, Kernel
from omiparity.core.views import Views, kernel_distances

AUTO = "auto"
OPTIONS = (
    Param("k_max", int, 10, 'The largest k that k="auto" tries.', minimum=2),
    Param(
        "k_metric",
        str,
        None,
        'The distance in which k="auto" measures silhouettes. By default the method\'s own.',
        choices=tuple(name for name in METRIC.choices if name != "minkowski"),
    ),
)

Attempt = Callable[[Problem, Mapping[str, Any]], Fit]


def is_auto(params: Mapping[str, Any]) -> bool:
    return isinstance(params.get("k"), str) and params["k"] == AUTO


def with_k(params: Mapping[str, Any], k: int) -> dict[str, Any]:
    """The parameters of one attempt."""
    options = [option.name for option in OPTIONS]
    return {name: value for name, value in params.items() if name not in options} | {"k": k}


def options_of(params: Mapping[str, Any], owner: str) -> dict[str, Any]:
    return {one.name: one.checked(params.get(one.name, one.default), owner) for one in OPTIONS}


def resolve_params(method: Method, given: Mapping[str, Any]) -> dict[str, Any]:
    """As ``method.resolve``, where a clusterer's k may also be "auto"."""
    if method.delegates_k or not (is_auto(given) and method.spec.gives is Gives.LABELS):
        return method.resolve(given)
    return method.resolve(with_k(given, 2)) | {"k": AUTO} | options_of(given, method.name)


def choose_k(
    attempt: Attempt, spec: Spec, problem: Problem, params: Mapping[str, Any], owner: str
) -> Fit:
    """Try each k from the same seed, so that the winner is the fit which that k gives alone."""
    from omiparity.adapters.numerics.k_search import at_limit_warning, search_by_silhouette
    from omiparity.adapters.numerics.silhouette import silhouette_widths  # both load numba

    options = options_of(params, owner)
    candidates = range(2, min(options["k_max"], len(problem.x) - 1) + 1)
    if not len(candidates):
        raise RefusalError(f'{owner}: k="auto" needs at least 3 rows.')
    distances = _distances(spec, problem, params, options["k_metric"])
    if not np.isfinite(distances.condensed).all():
        raise RefusalError(f'{owner}: k="auto" needs a finite distance between every two rows.')
    searched, kept = problem, params
    if _starts_from_distances(spec, problem) and options["k_metric"] is None:
        searched = replace(problem, x=distances)
        kept = {name: value for name, value in params.items() if name not in spec.distance_params}

    seconds: list[float] = []

    def cluster(k: int) -> Fit:
        fit = attempt(searched, with_k(kept, k))
        if fit.labels is None:
            raise InputError(f'k="auto" needs a clusterer, and {owner} gave no labels.')
        seconds.append(fit.seconds)
        return fit

    # Only the samples that every view holds have distances.
    measured = problem.x.shared_rows() if isinstance(problem.x, Views) else slice(None)

    def widths(fit: Fit) -> Floats:
        """An unassigned row counts as 0, so that leaving hard rows out does not pay."""
        labels = np.asarray(fit.labels)[measured]
        assigned = np.flatnonzero(labels)
        if len(assigned) == len(labels) or not spec.leaves_unassigned:
            return silhouette_widths(distances.condensed, labels)
        if len(assigned) < 2:
            return np.array([np.nan])
        among = Problem(distances).take_rows(assigned).numbers
        return np.pad(silhouette_widths(among, labels[assigned]), (0, len(labels) - len(assigned)))

    search = search_by_silhouette(candidates, cluster, widths)
    best = search.clustering
    if searched is not problem:
        best = attempt(problem, with_k(params, search.k))
        seconds.append(best.seconds)
    notes = [f'k="auto" left out k={k}: {error}' for k, error in search.refusals.items()]
    return replace(
        best,
        values={**best.values, **search.values},
        warnings=(*best.warnings, *notes, *at_limit_warning(search.k, options["k_max"])),
        seconds=sum(seconds),
    )


def _starts_from_distances(spec: Spec, problem: Problem) -> bool:
    """Whether each attempt would begin by computing the very distances that are at hand."""
    has_metric = any(param.name == METRIC.name for param in spec.params)
    return has_metric and Takes.DISTANCES in spec.takes and problem.kind is Takes.OBSERVATIONS


def _distances(
    spec: Spec, problem: Problem, params: Mapping[str, Any], metric: str | None
) -> Distances:
    problem = problem.joined()
    x = problem.x
    if metric is not None and not isinstance(x, np.ndarray):
        raise InputError(f"k_metric applies to observations, not to {problem.kind}.")
    if isinstance(x, Distances):
        return x
    if isinstance(x, Kernel):
        return kernel_distances(x)
    if metric is not None:
        return Distances(distances_of(problem, metric))
    if spec.distances is not None:
        return Distances(spec.distances(problem, params))
    metric = params.get("metric", METRIC.default)
    if metric not in METRIC.choices:
        raise InputError(f'k="auto" does not know the metric {metric!r}. Name one as k_metric.')
    return Distances(distances_of(problem, metric, params.get("p", POWER.default)))
