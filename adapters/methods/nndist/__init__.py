"""Nearest-neighbour distances: ``spatstat.geom::nndist``.

Given a matrix, R's function silently uses its first two columns. Both engines use all of them,
and R's gets a ``ppx`` point pattern for that.
"""

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods.nndist.port import nearest_distances
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, Param, Spec
from omiparity.core.arrays import Floats
from omiparity.core.fit import Fit

NNDIST = Spec(
    name="nndist",
    summary="Euclidean distance from each row to its nearest other row",
    gives=Gives.VALUES,
    params=(
        Param(
            "neighbor",
            int,
            1,
            "Which neighbour: 1 is the nearest. Several give a column each.",
            r_name="k",
            minimum=1,
            maximum=1000,
            many=True,
        ),
    ),
)


def _chosen(nearest: Floats, neighbor: tuple[int, ...]) -> Fit:
    columns = nearest[:, np.subtract(neighbor, 1)]
    return Fit(values={"nndist": columns[:, 0] if len(neighbor) == 1 else columns})


def _port(problem: Problem, *, neighbor: tuple[int, ...]) -> Fit:
    return _chosen(nearest_distances(problem.numbers, max(neighbor)), neighbor)


def _sklearn(problem: Problem, *, neighbor: tuple[int, ...]) -> Fit:
    from sklearn.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=max(neighbor)).fit(problem.numbers)
    return _chosen(model.kneighbors()[0], neighbor)


METHODS = (
    RMethod(NNDIST, "spatstat.geom::nndist", __file__),
    PythonMethod(NNDIST, _port, imports=("scipy.spatial",)),
    PythonMethod(NNDIST, _sklearn, "sklearn", ("sklearn.neighbors",)),
)
