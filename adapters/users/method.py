"""What users' functions share, in either language."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Gives, Spec, Takes
from omiparity.adapters.users.results import interpreted
from omiparity.core.fit import Fit


class VectorProblem(Problem):
    """A problem of one column, which users' functions get as a vector."""


@dataclass(frozen=True)
class UserMethod(Method):
    """A function that declares nothing, and so gets only the parameters that the user set.

    Attributes
    ----------
    raw : bool
        Whether the result stays as it was returned, without a search for labels or an embedding.
    """

    raw: bool = field(default=False, kw_only=True)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def built_in(self) -> bool:
        return False

    def resolve(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(given)

    def run(self, problem: Problem, params: Mapping[str, Any], time_limit: float | None) -> Fit:
        params = {**params} if problem.y is None else {"y": problem.y, **params}
        fit = self._call(problem, params, time_limit)
        return fit if self.raw else interpreted(fit, len(problem.x), problem.ids)

    @abstractmethod
    def _call(self, problem: Problem, params: dict[str, Any], time_limit: float | None) -> Fit: ...


def undeclared_spec(name: str, *, random: bool) -> Spec:
    return Spec(
        name=name,
        summary="A user's function",
        gives=Gives.VALUES,
        takes=(Takes.OBSERVATIONS, Takes.DISTANCES, Takes.KERNEL),
        leaves_unassigned=True,
        random=random,
        finite=False,
    )
