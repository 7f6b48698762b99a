"""The cases that a user gives: their own arguments, and those that they add."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Takes
from omiparity.adapters.users.method import UserMethod
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError
from omiparity.core.stream import checked_seed
from omiparity.parity.case import FIRST, OWN, Case, Origin, own_problem


def checked_seeds(seed: int | Sequence[int]) -> list[int]:
    seeds = list(dict.fromkeys(map(checked_seed, seed if isinstance(seed, Iterable) else [seed])))
    if not seeds:
        raise InputError("Give at least one seed.")
    return seeds


def case_of(x: Any, y: Any, params: Mapping[str, Any], seed: int, sides: Sequence[Method]) -> Case:
    """The user's arguments. `x` becomes a problem if it is data as ``op.fit`` takes them."""
    params = dict(params)
    any_argument = all(isinstance(side, UserMethod) for side in sides)
    if x is None and not any_argument:
        x, y = params.pop("x", None), params.pop("y", y)
    if x is None and y is not None and not params:
        raise InputError("y needs its x.")
    problem = None
    if x is not None:
        fits_x = y is not None and (not any_argument or _is_as_long(x, y))
        try:
            problem, y = (
                _for_sides(own_problem(x, y if fits_x else None), sides),
                None if fits_x else y,
            )
        except InputError:
            if not any_argument or isinstance(x, Dataset):
                raise
            params = {FIRST: x, **params}
    if y is not None:
        params["y"] = y
    return Case(OWN, problem, params, (seed,), x if isinstance(x, Dataset) else None)


def _is_as_long(x: Any, y: Any) -> bool:
    """Two samples may differ in size. Labelled data are matched by their identifiers."""
    is_plain = isinstance(x, np.ndarray | list | tuple) or getattr(x, "ndim", 0) == 1
    return not is_plain or (np.ndim(y) > 0 and len(x) == len(y))


def _for_sides(problem: Problem, sides: Sequence[Method]) -> Problem:
    """Views stay apart only if a side takes them so."""
    takers = [side for side in sides if side.spec.partial_views]
    takers += [side for side in sides if Takes.VIEWS in side.spec.takes]
    chosen = (takers or sides)[0 if takers else -1]
    return problem.for_method(chosen.spec, chosen.name)


def for_each_seed(own: Case, seeds: Sequence[int]) -> list[Case]:
    if len(seeds) == 1:
        return [own]
    return [replace(own, name=f"{OWN}, seed {seed}", seeds=(seed,)) for seed in seeds]


def added_cases(
    added: Mapping[str, Mapping[str, Any]],
    x: Any,
    y: Any,
    params: Mapping[str, Any],
    seed: int,
    sides: Sequence[Method],
) -> list[Case]:
    """Each of `added` replaces some of the user's arguments, and keeps the others."""
    if not isinstance(added, Mapping) or not all(
        isinstance(one, Mapping) for one in added.values()
    ):
        raise InputError('cases maps names to the arguments that change: {"one gene": {"x": ...}}.')
    cases = []
    for name, changed in added.items():
        if name == OWN or not changed:
            raise InputError(f"The case {name!r} needs another name, or an argument that changes.")
        named = dict(changed)
        first = named.pop("x", x) if "x" not in params else x
        second = named.pop("y", y) if "y" not in params else y
        case = case_of(first, second, {**params, **named}, seed, sides)
        cases.append(replace(case, name=str(name), origin=Origin.ADDED))
    return cases
