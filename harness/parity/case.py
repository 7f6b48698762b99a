"""One input of a check: the arguments that both sides get."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.problem import Problem, as_problem
from omiparity.adapters.users.method import VectorProblem
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError

OWN = "your data"
FIRST = ""  # the name of the one argument that is given by position


class Origin(Enum):
    OWN = auto()  # the user's arguments
    ADDED = auto()  # by the user, with cases=
    GENERATED = auto()  # a small matrix in place of x
    DERIVED = auto()  # an edit of the user's arguments


@dataclass(frozen=True)
class Case:
    """One input. It has several seeds only where distributions are compared.

    Attributes
    ----------
    problem : Problem or None
        The first argument, if that is data as ``op.fit`` takes them.
    params : mapping
        All other arguments, as they were given.
    """

    name: str
    problem: Problem | None
    params: Mapping[str, Any]
    seeds: tuple[int, ...]
    dataset: Dataset | None = None
    origin: Origin = Origin.OWN

    @property
    def is_users(self) -> bool:
        return self.origin in (Origin.OWN, Origin.ADDED)

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.params} if self.problem is None else {FIRST: self.problem, **self.params}

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Case":
        params = dict(arguments)
        problem = params.pop(FIRST) if isinstance(params.get(FIRST), Problem) else None
        return replace(self, problem=problem, params=params)


def own_problem(x: Any, y: Any) -> Problem:
    problem = as_problem(x, y)
    is_vector = isinstance(x, np.ndarray | pd.Series | list | tuple) and np.ndim(x) == 1
    return VectorProblem(**vars(problem)) if is_vector else problem


def checked_arguments(given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name for name in given):
        raise InputError(f'Give the arguments by name, as in {{"data": frame}}, not {given!r:.80}.')
    return dict(given)
