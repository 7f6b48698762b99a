"""The methods that a study names: finding, checking and warming them."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from omiparity.adapters.chain import step_names
from omiparity.adapters.fitting import as_method
from omiparity.adapters.method import Method, PythonMethod
from omiparity.adapters.problem import Problem, as_problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.r.session import Call
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.adapters.users.in_r import RFunction
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, RUnavailableError, unknown_name
from omiparity.core.results import ALL_VIEWS

_OUR_ENGINES = ("r:", "py:", "scipy:", "sklearn:")


def _steps(name: str) -> list[str]:
    return list(step_names(name) or [name])


def is_ours(name: str) -> bool:
    return all(step.startswith(_OUR_ENGINES) for step in _steps(name))


def needs_r(name: str) -> bool:
    return any(
        step.startswith("r:") or "::" in step or ".r:" in step.lower() for step in _steps(name)
    )


@lru_cache(maxsize=256)
def method_named(name: str, folder: Path) -> Method:
    return as_method(name, folder)


def pose(dataset: Dataset, view: str, supervised: bool) -> Problem:
    """One view or all of them, with the known classes for a supervised method."""
    views = dataset.views if view == ALL_VIEWS else {view: dataset.views[view]}
    if not supervised:
        return as_problem(replace(dataset, views=views))
    if kernels := [name for name in views if name in dataset.kernels]:
        raise InputError(f"A supervised method needs features, and {kernels[0]} is a kernel.")
    if dataset.classes is None:
        raise InputError(f"A supervised method needs classes, and {dataset.name} has none.")
    y = dataset.classes.dropna().astype(str)
    return as_problem({name: one[one.index.isin(y.index)] for name, one in views.items()}, y)


def check_method(name: str, folder: Path, settings: Sequence[dict[str, Any]]) -> None:
    """Refuse a method that cannot run here, or that does not take all of `settings`."""
    method = method_named(name, folder)
    for params in settings:
        method.resolve(params)
        if isinstance(method, PythonFunction):
            _check_signature(method, params)
    if reason := method.unavailable():
        raise RUnavailableError(f"{name} cannot run. {reason}")
    if isinstance(method, RFunction):
        method.r_arguments(dict.fromkeys("x"))  # loads the script, and so finds its faults


def _check_signature(method: PythonFunction, params: dict[str, Any]) -> None:
    try:
        declared = inspect.signature(method.function).parameters
    except (TypeError, ValueError):  # compiled functions may have no signature
        return
    if all(one.kind is not one.VAR_KEYWORD for one in declared.values()):
        for name in params.keys() - declared.keys():
            raise unknown_name(f"parameter of {method.name}:", name, list(declared)[1:])
    for one in list(declared.values())[1:]:
        named = one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
        if named and one.default is one.empty and one.name not in (*params, "seed"):
            raise InputError(f"{method.name} needs the parameter {one.name!r}.")


def warm(name: str, folder: Path) -> None:
    """Load what the method needs, so that its time limit and memory figure are its own."""
    method_named(name, folder)
    for step in _steps(name) if is_ours(name) else [name]:
        method = method_named(step, folder)
        if isinstance(method, RMethod | RFunction):
            method.session().call(Call(function="base::invisible", packages=method.needs))
        elif isinstance(method, PythonMethod):
            for module in method.imports:
                import_module(module)
