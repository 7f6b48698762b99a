"""The distribution of each view's values, for methods that model them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Param
from omiparity.core.errors import InputError, RefusalError


def types(binary: str) -> Param:
    """The parameter, with the package's own word for `binary` values."""
    doc = "The values' distribution: one for all the views, or one for each."
    return Param("types", str, "gaussian", doc, choices=("gaussian", binary, "poisson"), many=True)


def check_types(problem: Problem, params: Mapping[str, Any]) -> None:
    views, given = problem.views.parts, params["types"]
    if len(given) not in (1, len(views)):
        raise InputError(f"types has {len(given)} entries, and there are {len(views)} views.")
    for (name, view), kind in zip(views.items(), np.resize(given, len(views)), strict=True):
        if kind == "gaussian":
            continue
        values = view.numbers[~np.isnan(view.numbers)]
        highest, allowed = (np.inf, "counts") if kind == "poisson" else (1, "0 and 1")
        if not np.array_equal(values, np.clip(values.round(), 0, highest)):
            raise RefusalError(f"View {name!r} is declared {kind}, so it may hold only {allowed}.")
