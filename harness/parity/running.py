"""Runs the two sides of a check, and keeps whatever they do as an outcome."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from pickle import PicklingError
from types import ModuleType
from typing import Any

import cloudpickle

from omiparity.adapters.fitting import as_method, fit_problem
from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.adapters.users.method import UserMethod
from omiparity.core.errors import InputError, RUnavailableError, WorkerError
from omiparity.core.fit import Fit
from omiparity.isolation import IsolatedProcess
from omiparity.parity.cases import Case
from omiparity.parity.judging import Outcome, limit_in_r
from omiparity.parity.movement import FIRST_ROUNDS, movements
from omiparity.parity.rules import Rules


def side_of(given: Any) -> Method:
    """A port or a reference. A user's result is compared as it was returned."""
    method = as_method(given)
    return replace(method, raw=True) if isinstance(method, UserMethod) else method


@dataclass(frozen=True)
class Port:
    """A port. With a `process`, a user's Python function runs there and may crash or hang."""

    method: Method
    time_limit: float | None = None
    process: IsolatedProcess | None = None

    def outcome(self, case: Case, seed: int) -> Outcome:
        call, parcel = (case.problem, case.params, seed), self._parcel
        try:
            if self.process and parcel:
                return self.process.call(_portable_fit, parcel, *call, time_limit=self.time_limit)
            return fit_problem(self.method, *call, limit_in_r(self.method, self.time_limit))
        except RUnavailableError:
            raise
        except (Exception, SystemExit) as error:
            return error

    @cached_property
    def _parcel(self) -> bytes | None:
        """A user's Python function, pickled for its process."""
        if not (self.process and isinstance(self.method, PythonFunction)):
            return None
        # A fresh import would test the file on disk, and not the module as the caller has set it.
        with suppress(TypeError, ValueError, PicklingError), _by_value(self.method.local_module):
            return bytes(cloudpickle.dumps(self.method))
        try:
            return bytes(cloudpickle.dumps(self.method))
        except (TypeError, ValueError, PicklingError) as error:
            raise InputError(
                f"{self.method.name} cannot be sent to a process of its own ({error}). "
                "Pass isolate=False."
            ) from None


@contextmanager
def _by_value(module: ModuleType | None) -> Iterator[None]:
    with ExitStack() as stack:
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


# Unpacked once, so that a port keeps its state and its compiled code from case to case.
_unpacked = cache(cloudpickle.loads)


def _portable_fit(parcel: bytes, problem: Problem, params: Mapping[str, Any], seed: int) -> Fit:
    fit = fit_problem(_unpacked(parcel), problem, params, seed)
    return replace(fit, predictor=None, transformer=None)


@dataclass(frozen=True)
class Answered:
    """A case, with the reference's outcome for each of its seeds."""

    case: Case
    outcomes: tuple[Outcome, ...]
    movement: Mapping[str, float] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Reference:
    """A reference that can be called."""

    method: Method
    rules: Rules
    time_limit: float | None = None

    def answer(self, case: Case) -> Answered:
        outcomes: list[Outcome] = []
        for seed in case.seeds:
            try:
                outcomes.append(self._fit(case.problem, case, seed))
            except (InputError, WorkerError) as error:
                outcomes.append(error)
        return Answered(case, tuple(outcomes))

    def movements(self, answered: Answered) -> Iterator[dict[str, float]]:
        case, (fit, *others) = answered.case, answered.outcomes
        if isinstance(fit, Fit) and not others:
            yield from movements(
                case.problem, fit, lambda near: self._fit(near, case, case.seeds[0]), self.rules
            )

    def measured(self, answered: Answered) -> Answered:
        """`answered`, with the movement of the first rounds. Each costs a run of R."""
        rounds = islice(self.movements(answered), FIRST_ROUNDS)
        return replace(answered, movement=[{}, *rounds][-1])

    def _fit(self, problem: Problem, case: Case, seed: int) -> Fit:
        limit = limit_in_r(self.method, self.time_limit)
        return fit_problem(self.method, problem, case.params, seed, limit)
