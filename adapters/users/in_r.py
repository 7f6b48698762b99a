"""A user's R function."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import NeedsR, r_input
from omiparity.adapters.r.script import first_parameter, named_packages, reachable_code
from omiparity.adapters.r.session import Call
from omiparity.adapters.r.values import WithAttributes, as_r_matrix
from omiparity.adapters.users.method import (
    VIEWS_PARAMETER,
    UserMethod,
    VectorProblem,
    undeclared_spec,
    view_tables,
)
from omiparity.adapters.users.results import as_returned, python_name
from omiparity.core.errors import RSetupError
from omiparity.core.fit import Fit
from omiparity.core.views import Views

_FORMALS_SCRIPT = Path(__file__).with_name("formals.R")


@dataclass(frozen=True)
class RFunction(NeedsR, UserMethod):
    """``package::function``, or the function of that name in `script`.

    Attributes
    ----------
    takes_views : bool
        Whether R has told that its first parameter is ``views``. A script may show it without R.
    """

    function: str
    script: Path | None = None
    environment: str | None = None
    takes_views: bool = field(default=False, kw_only=True)
    engine = "r"

    def __post_init__(self) -> None:
        place = f"{self.script.name}:" if self.script else ""
        text = self.script.read_text(encoding="utf-8") if self.script else ""
        views = self.takes_views or first_parameter(text, self.function) == VIEWS_PARAMETER
        spec = undeclared_spec(place + self.function, random=True, views=views)
        object.__setattr__(self, "spec", spec)

    def inspected(self) -> "RFunction":
        if self.spec.partial_views or next(iter(self._r_names), None) != VIEWS_PARAMETER:
            return self
        return replace(self, takes_views=True)

    @property
    def scripts(self) -> tuple[Path, ...]:
        return (self.script,) if self.script else ()

    @property
    def needs(self) -> tuple[str, ...]:
        """The function's package, or those named in the part of the script that it can reach."""
        if self.script is None:
            return (self.function.partition("::")[0],)
        text = self.script.read_text(encoding="utf-8")
        return named_packages(reachable_code(text, self.function))

    def r_arguments(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """`params` under the function's own names, such as ``iter.max`` for ``iter_max``."""
        return {self._r_names.get(name, name): value for name, value in params.items()}

    def argument_names(self) -> tuple[str, ...]:
        """The function's formals, then those of its default method. ``...`` is among them."""
        call = Call(
            function="argument_names",
            args=[self.function],
            scripts=[*self.scripts, _FORMALS_SCRIPT],
        )
        try:
            return tuple(self.session().call(call).value)
        except RSetupError as error:
            message = f"R could not load {self.name}: {error.r_message}"
            raise RSetupError(message, error.r_message) from None

    @cached_property
    def _r_names(self) -> dict[str, str]:
        names = self.argument_names()
        return {python_name(name): name for name in names} | {name: name for name in names}

    def _call(self, problem: Problem, params: dict[str, Any], time_limit: float | None) -> Fit:
        session = self.session()
        call = Call(
            function=self.function,
            args=[r_function_input(problem)],
            kwargs=self.r_arguments(params),
            scripts=self.scripts,
            packages=self.needs,
            seed=problem.seed,
        )
        answer = session.call(call, time_limit)
        return replace(
            as_returned(answer.value),
            warnings=answer.warnings,
            seconds=answer.seconds,
            next_runif=answer.next_runif,
            versions=session.versions(self.needs),
        )


def r_function_input(problem: Problem) -> Any:
    """A vector, a matrix, a ``dist``, or a named list with a matrix for each view."""
    if isinstance(problem.x, Views):
        return {name: as_r_matrix(table) for name, table in view_tables(problem.x).items()}
    if isinstance(problem, VectorProblem):
        return WithAttributes(problem.numbers[:, 0], {"names": problem.ids})
    return r_input(problem)
