"""``op.fit``: one call for every engine."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from omiparity.adapters.method import Method
from omiparity.adapters.numerics.stream import checked_seed
from omiparity.adapters.problem import Problem, as_problem
from omiparity.adapters.registry import find_method
from omiparity.adapters.spec import R_INTEGER_MAX
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit


def fit(
    method: Any,
    x: Any,
    /,
    *,
    y: Any = None,
    seed: int | None = None,
    time_limit: float | None = None,
    **params: Any,
) -> Fit:
    """Run one method on one input.

    Parameters
    ----------
    method : str
        ``ENGINE:NAME``, as ``omiparity methods`` lists them.
    x : array, DataFrame, Distances, Kernel, mapping of views or Dataset
        Rows are the things to cluster. A bare square array is observations. Views are put side
        by side, for the samples that all of them hold.
    y : array or Series, optional
        The targets of a supervised method.
    seed : int, optional
        As in ``set.seed``. Without one, a random method draws a seed and gives it as
        ``Fit.seed``.
    time_limit : float, optional
        Seconds after which an ``r:`` method is killed.
    **params
        The method's parameters.

    Examples
    --------
    >>> fit("py:hclust", [[0.0], [1.0], [9.0]], k=2).labels
    array([1, 1, 2])
    """
    return fit_problem(as_method(method), as_problem(x, y), params, seed, time_limit)


def as_method(method: Any) -> Method:
    """Find or wrap whatever was given as a method."""
    if isinstance(method, Method):
        return method
    if isinstance(method, str):
        return find_method(method)
    raise InputError(f"A method is a name such as 'py:kmeans', not {method!r}.")


def fit_problem(
    method: Method,
    problem: Problem,
    given: Mapping[str, Any],
    seed: int | None = None,
    time_limit: float | None = None,
) -> Fit:
    """As :func:`fit`, for input that is converted already."""
    params = method.resolve(given)
    if seed is not None:
        seed = checked_seed(seed)
    if not method.spec.random:
        seed = None
    elif seed is None:
        seed = secrets.randbelow(R_INTEGER_MAX)
    problem = replace(problem, seed=seed)
    problem.check(method.spec, method.name)
    if method.spec.check is not None:
        method.spec.check(problem, params)
    result = method.run(problem, params, time_limit)
    return replace(
        result,
        method=method.name,
        params=params,
        seed=seed,
        ids=problem.ids,
        warnings=tuple(dict.fromkeys(problem.warnings + result.warnings)),
        predictor=result.predictor and partial(_on_new_rows, result.predictor, problem),
        transformer=result.transformer and partial(_on_new_rows, result.transformer, problem),
    )


def _on_new_rows(apply: Callable[[Any], Any], problem: Problem, new: Any) -> Any:
    return apply(problem.new_rows(new))
