"""Spectral clustering of views side by side: ``SNFtool::spectralClustering``."""

from dataclasses import replace
from typing import Any

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods import snf
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Takes
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Kernel

SPECTRAL = replace(
    snf.SNF,
    name="spectral",
    summary="Spectral clustering of a similarity network",
    params=snf.NETWORK_PARAMS,
    takes=(Takes.OBSERVATIONS, Takes.KERNEL),
)


def _port(problem: Problem, **params: Any) -> Fit:
    data = problem.x if isinstance(problem.x, Kernel) else problem.numbers
    return snf.clustered(snf.network_of(data, params), params)


METHODS = (
    RMethod(SPECTRAL, "SNFtool::spectralClustering", snf.__file__),
    PythonMethod(SPECTRAL, _port),
)
