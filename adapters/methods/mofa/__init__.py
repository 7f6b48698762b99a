"""MOFA+ (Argelaguet et al. 2020) by its authors' package mofapy2, and k-means on its factors."""

from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from inspect import unwrap
from io import StringIO
from typing import Any

import numpy as np

from omiparity.adapters.method import PythonMethod
from omiparity.adapters.methods._common.cluster_counts import (
    K_MAX,
    check_k,
    optional_k,
    silhouette_kmeans,
    starts,
)
from omiparity.adapters.methods._common.likelihoods import check_types, types
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Gives, Param, Spec, Takes
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit


def _check(problem: Problem, params: Mapping[str, Any]) -> None:
    check_k(problem, params)
    if kernels := problem.views.kernels:
        raise RefusalError(f"MOFA+ needs features, and view {kernels[0]!r} is a kernel.")
    check_types(problem, params)
    observed = np.zeros(len(problem.x), bool)
    for name, view in problem.views.parts.items():
        if np.isinf(view.numbers).any():
            raise RefusalError(f"MOFA+ cannot take the infinite values of view {name!r}.")
        observed[view.rows] |= ~np.isnan(view.numbers).all(axis=1)
    if not observed.all():
        raise RefusalError(f"Row {problem.row_name(int(observed.argmin()))} has no value at all.")


MOFA = Spec(
    name="mofa",
    summary="Multi-omic factor analysis (MOFA+), then k-means",
    gives=Gives.LABELS,
    params=(
        optional_k("the one with the highest mean silhouette in the factors"),
        Param("factors", int, 10, "Number of factors at the start.", minimum=1),
        Param(
            "min_r2",
            float,
            0.02,
            "A factor is kept if it explains this share of some view's variance.",
            minimum=1e-6,
            maximum=1,
        ),
        types("bernoulli"),
        Param("scale_views", bool, False, "Whether to give every view the same total variance."),
        Param("iter_max", int, 1000, "Most iterations.", minimum=2),
        K_MAX,
        starts(30),
    ),
    takes=(Takes.VIEWS, Takes.OBSERVATIONS),
    partial_views=True,
    chooses_k=True,
    random=True,
    finite=False,
    check=_check,
)


def _tables(problem: Problem) -> list[Floats]:
    """Each view's features that vary, with missing values for the samples that it lacks."""
    tables = []
    for name, view in problem.views.parts.items():
        varying = np.fmax.reduce(view.numbers) > np.fmin.reduce(view.numbers)
        if not varying.any():
            raise RefusalError(f"View {name!r} does not tell any two samples apart.")
        table = np.full((len(problem.x), np.count_nonzero(varying)), np.nan)
        table[view.rows] = view.numbers[:, varying]
        tables.append(table)
    return tables


def _fit(
    problem: Problem,
    *,
    k: int | None,
    factors: int,
    min_r2: float,
    types: tuple[str, ...],
    scale_views: bool,
    iter_max: int,
    k_max: int,
    nstart: int,
) -> Fit:
    from mofapy2.run.entry_point import entry_point

    tables = _tables(problem)
    factors = min(factors, len(problem.x) - 1, sum(table.shape[1] for table in tables))
    # It prints its progress, and takes logs of probabilities of 0 that it then passes over.
    with redirect_stdout(StringIO()), np.errstate(all="ignore"):
        mofa = entry_point()
        mofa.set_data_options(scale_views=scale_views)
        mofa.set_data_matrix([[table] for table in tables], np.resize(types, len(tables)).tolist())
        mofa.set_model_options(factors=factors)
        mofa.set_train_options(iter=iter_max, seed=problem.random_state)
        mofa.build()
        unwrap(entry_point.run)(mofa)  # its wrapper turns Ctrl-C into an exit with status 0
    explained = np.asarray(mofa.model.calculate_variance_explained()[0])  # views × factors
    kept = explained.max(axis=0) >= min_r2
    if not kept.any():
        raise RefusalError(f"No factor explains min_r2={min_r2:g} of any view's variance.")
    scores = np.ascontiguousarray(mofa.model.nodes["Z"].getExpectation()[:, kept])
    fit = silhouette_kmeans(scores, problem.stream, k, k_max, nstart)
    values = {**fit.values, "r2": explained[:, kept]}
    return replace(fit, values=values, versions={"mofapy2": version("mofapy2")})


class _NeedsMofapy2(PythonMethod):
    def unavailable(self) -> str | None:
        return (
            None if find_spec("mofapy2") else "MOFA+ is not installed. Run `pip install mofapy2`."
        )

    def load(self) -> None:
        if reason := self.unavailable():
            raise InputError(reason)
        super().load()


METHODS = (_NeedsMofapy2(MOFA, _fit, "mofapy2", ("mofapy2.run.entry_point",)),)
