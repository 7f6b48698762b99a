"""``op.fit``: one call for every engine."""

from pathlib import Path
from typing import Any

from omiparity.adapters.chain import Chain
from omiparity.adapters.method import Method
from omiparity.adapters.names import step_names
from omiparity.adapters.problem import as_problem
from omiparity.adapters.registry import find_method
from omiparity.adapters.running import fit_problem
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.adapters.users.lookup import user_method
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit

__all__ = ["as_method", "fit", "fit_problem"]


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
    method : str, callable or estimator
        ``ENGINE:NAME``, as ``omiparity methods`` lists them; a function, or its place, such as
        ``file.py:function`` or ``package::function``; or a scikit-learn estimator. An embedding
        and a clusterer are chained as ``"py:kpca+py:kmeans"``, or as a pair.
    x : array, DataFrame, Distances, Kernel, mapping of views or Dataset
        Rows are the things to cluster. A bare square array is observations. Views are put side
        by side, for the samples that all of them hold.
    y : array or Series, optional
        The targets of a supervised method.
    seed : int, optional
        As in ``set.seed``. Without one, a random method draws a seed and gives it as
        ``Fit.seed``.
    time_limit : float, optional
        Seconds after which a call into R is killed.
    **params
        The method's parameters. ``k="auto"`` tries 2 to ``k_max`` (10) clusters, and keeps the
        highest mean silhouette.

    Examples
    --------
    >>> fit("py:hclust", [[0.0], [1.0], [9.0]], k=2).labels
    array([1, 1, 2])
    """
    return fit_problem(as_method(method), as_problem(x, y), params, seed, time_limit)


def as_method(method: Any, folder: Path | None = None) -> Method:
    """Find or wrap whatever was given as a method. Relative paths start in `folder`."""
    if isinstance(method, Method):
        return method
    steps = step_names(method) if isinstance(method, str) else method
    if isinstance(steps, tuple | list) and len(steps) == 2:
        return Chain(*(as_method(step, folder) for step in steps))
    if _is_estimator(method):
        return _from_estimator(method)
    if (wrapped := user_method(method, folder)) is not None:
        if isinstance(wrapped, PythonFunction) and _is_estimator(wrapped.function):
            return _from_estimator(wrapped.function)
        return wrapped
    if isinstance(method, str):
        return find_method(method)
    raise InputError(
        "A method is a name such as 'py:kmeans', a function or a scikit-learn estimator, "
        f"not {method!r}."
    )


def _is_estimator(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "get_params")


def _from_estimator(estimator: Any) -> Method:
    from omiparity.adapters.estimators.from_estimator import (
        EstimatorMethod,  # scikit-learn loads slowly
    )

    try:
        instance = estimator() if isinstance(estimator, type) else estimator
    except TypeError as error:
        raise InputError(f"Give an instance of {estimator.__name__}: {error}.") from None
    return EstimatorMethod(instance)
