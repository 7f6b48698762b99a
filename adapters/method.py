"""The method interface, and its implementation for functions that run in this process."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import Any, ClassVar, Protocol, runtime_checkable

from numba.core.event import install_timer

from omiparity.adapters.auto_k import AUTO, is_auto, options_of, with_k
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.session import Session
from omiparity.adapters.spec import Gives, Spec
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit


class Method(ABC):
    """One engine's implementation of a :class:`Spec`."""

    spec: Spec
    engine: str
    delegates_k: ClassVar[bool] = False  # whether k="auto" is left to a method inside this one

    @property
    def name(self) -> str:
        return f"{self.engine}:{self.spec.name}"

    def resolve(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Check the `given` parameters and add the defaults."""
        if not (is_auto(given) and self.spec.gives is Gives.LABELS):
            return self.spec.resolve(given, self.name)
        resolved = self.spec.resolve(with_k(given, 2), self.name)
        return resolved | {"k": AUTO} | options_of(given, self.name)

    def default_seed(self) -> int | None:
        """The seed to use if none is given. Without one, it is drawn."""
        return None

    def unavailable(self) -> str | None:
        """Why the method cannot run here, if it cannot."""
        return None

    @abstractmethod
    def run(self, problem: Problem, params: Mapping[str, Any], time_limit: float | None) -> Fit:
        """Fit with checked input and resolved parameters."""


@runtime_checkable
class InR(Protocol):
    """A method that runs in an R session."""

    @property
    def needs(self) -> tuple[str, ...]: ...

    def session(self) -> Session: ...


@dataclass(frozen=True)
class PythonMethod(Method):
    """A method written as ``function(problem, **params) -> Fit``.

    The function gets every declared parameter. It draws from ``problem.stream``, raises
    ``RefusalError`` where R stops, and returns R's warnings in ``Fit.warnings``.

    Attributes
    ----------
    imports : tuple of str
        Modules that the function imports, loaded before the clock starts.
    """

    spec: Spec
    function: Callable[..., Fit]
    engine: str = "py"
    imports: tuple[str, ...] = ()

    def run(self, problem: Problem, params: Mapping[str, Any], time_limit: float | None) -> Fit:
        if time_limit is not None:
            raise InputError(f"time_limit applies to r: methods, and {self.name} is not one.")
        for module in self.imports:
            import_module(module)
        call = partial(self.function, problem, **params)
        if self.engine != "py":
            return run_foreign(self.name, call)
        fit = _timed(call)
        if not self.spec.random:
            return fit
        return replace(fit, next_runif=deepcopy(problem.stream).runif(1)[0])


def run_foreign(owner: str, call: Callable[[], Fit]) -> Fit:
    """Time others' code, keep its warnings, and take its ``ValueError`` for a refusal."""
    # Only others' code warns this way, and catch_warnings is not safe in threads.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fit = _timed(call)
        except InputError:
            raise
        except ValueError as error:
            raise RefusalError(f"{owner}: {error}") from error
    return replace(fit, warnings=(*fit.warnings, *(str(one.message) for one in caught)))


def _timed(call: Callable[[], Fit]) -> Fit:
    compiling: list[float] = []
    with install_timer("numba:compiler_lock", compiling.append):
        start = perf_counter()
        fit = call()
        elapsed = perf_counter() - start
    return replace(fit, seconds=max(elapsed - sum(compiling), 0.0))
