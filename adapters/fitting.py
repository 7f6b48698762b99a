"""``op.fit``: one call for every engine."""

from typing import Any

from omiparity.adapters.lookup import as_method
from omiparity.adapters.problem import as_problem
from omiparity.adapters.running import fit_problem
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
