"""How well the data themselves separate the clusters."""

from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.metrics import METRIC, distances_of
from omiparity.adapters.numerics.distances import dist
from omiparity.adapters.numerics.silhouette import silhouette_widths
from omiparity.adapters.problem import Problem, as_problem
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.precomputed import Distances
from omiparity.scores.alignment import aligned, cluster_codes

_LARGEST_SILHOUETTE = 12_000  # rows; their distances take 0.6 GB


def silhouette_distances(problem: Problem) -> Distances:
    """The distances behind a study's silhouette widths."""
    problem = problem.joined()
    if len(problem.x) > _LARGEST_SILHOUETTE:
        raise InputError(f"It is left out above {_LARGEST_SILHOUETTE:,} rows.")
    return Distances(distances_of(problem), problem.ids)


def silhouette(x: Any, labels: Any, *, metric: str = "euclidean") -> "pd.Series[float]":
    """The silhouette width of each labelled row, as ``cluster::silhouette`` gives it.

    Parameters
    ----------
    x : array, DataFrame, Distances, mapping of views or Dataset
    labels : Series, array or Fit
        Matched with `x` by identifier, or by position if neither has any.
    metric : str
        The distance between observations, as in ``py:hclust``.

    Examples
    --------
    >>> silhouette([[0.0], [1.0], [4.0]], [1, 1, 2]).round(2).tolist()
    [0.75, 0.67, 0.0]
    """
    problem, metric = as_problem(x).joined(), METRIC.checked(metric, "silhouette")
    data = problem.x
    if not isinstance(data, np.ndarray | Distances):
        raise InputError("Silhouette widths need observations or distances, not a kernel.")
    every_row = np.arange(len(data))
    row_numbers = every_row if problem.ids is None else pd.Series(every_row, pd.Index(problem.ids))
    columns, _ = aligned({"labels": labels, "the data": row_numbers})
    known = columns["labels"].dropna()
    if not 1 < known.nunique() < len(known):
        raise RefusalError("There is only one cluster, or every row is alone in one.")
    rows = columns["the data"][known.index].to_numpy()
    if isinstance(data, np.ndarray):
        data = Distances(dist(data[rows], metric))
    elif not np.array_equal(rows, every_row):
        data = data.subset(rows)
    return pd.Series(
        silhouette_widths(data.condensed, cluster_codes(known)[0] + 1),
        known.index,
        name="silhouette",
    )
