"""From the methods page's values to a study. Nothing that a request names becomes a method."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from omiparity.adapters.spec import Param
from omiparity.core.errors import InputError, unknown_name
from omiparity.scores.stability import N_SUBSAMPLES
from omiparity.web.limits import Limits
from omiparity.web.methods import offers, value_of

SEED = Param("seed", int, 1, "Fixes every random draw.", minimum=0)
SUBSAMPLES = Param(
    "subsamples", int, N_SUBSAMPLES, "Refits that measure stability, or 0.", minimum=0, maximum=1000
)


@dataclass
class Form:
    """A filled form. `errors` gathers a message for each field that is wrong."""

    values: Mapping[str, str]
    errors: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.setdefault(name, str(error))

    @property
    def methods(self) -> list[str]:
        return [name for name in offers() if f"method.{name}" in self.values]

    def study(self, title: str, dataset: dict[str, Any], limits: Limits) -> dict[str, Any]:
        """The study file's content, which is whole only if there are no `errors`."""
        return {
            "title": title,
            "seeds": [self._number(SEED)],
            "time_limit": limits.fit_seconds,
            "scores": {"n_subsamples": self._number(SUBSAMPLES)},
            "datasets": [dataset],
            "methods": self._methods(),
        }

    def _number(self, param: Param) -> Any:
        with self.checking(param.name):
            if text := self.values.get(param.name, "").strip():
                return value_of(param, text, "The job")
        return param.default

    def _methods(self) -> list[dict[str, Any]]:
        asked = {key.removeprefix("method.") for key in self.values if key.startswith("method.")}
        with self.checking("methods"):
            if unknown := asked - offers().keys():
                raise unknown_name("method", min(unknown), offers())
            if not asked:
                raise InputError("Choose at least one method.")
        tables = []
        for name in self.methods:
            with self.checking(name):
                tables.append(offers()[name].table(self.values))
        return tables
