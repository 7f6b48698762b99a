"""The methods on offer, with a form field for each declared parameter."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from omiparity.adapters.auto_k import resolve_params
from omiparity.adapters.method import Method
from omiparity.adapters.registry import all_methods
from omiparity.adapters.spec import Gives, Param
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.core.errors import InputError
from omiparity.core.results import STORED_DIMS

FIRST = "py:rmkl-lpp"
_CLUSTERS = Param("k", int, None, "Clusters to find in the projection, by py:kmeans.", minimum=1)
_UNDECLARED_K = Param("k", int, None, "Number of clusters, if the method takes it.", minimum=1)
_STARTS = 10


@dataclass(frozen=True)
class Offer:
    """A registered method, as the form shows it."""

    name: str
    method: Method

    @property
    def fields(self) -> list[Param]:
        """Numbers, switches and choices. Free text could be a path, and is never passed on."""
        if isinstance(self.method, PythonFunction):
            return [_UNDECLARED_K]
        params = self.method.spec.params
        simple = [one for one in params if one.kind in (int, float, bool) or one.choices]
        return simple + [_CLUSTERS] * (self.method.spec.gives is Gives.EMBEDDING)

    def table(self, form: Mapping[str, str]) -> dict[str, Any]:
        """Its ``[[methods]]`` table. An empty field keeps the default."""
        params = {
            one.name: self._value(one, text)
            for one in self.fields
            if (text := form.get(f"{self.name}.{one.name}", "").strip())
        }
        if params.get("dims", 0) > STORED_DIMS:
            raise InputError(f"{self.name}: dims must be at most {STORED_DIMS} here.")
        if self.method.spec.gives is Gives.EMBEDDING and "k" in params:
            return {"name": f"{self.name}+py:kmeans", "params": params | {"nstart": _STARTS}}
        resolve_params(self.method, params)
        return {"name": self.name, "params": params}

    def _value(self, param: Param, text: str) -> Any:
        if param.name == "k" and text == "auto":
            return text
        words = text.replace(",", " ").split() if param.many else [text]
        values = [word if param.choices else literal(word) for word in words]
        return param.checked(values if param.many else values[0], self.name)


def literal(text: str) -> Any:
    """A number or a truth value, or else the text, for its parameter to refuse."""
    try:
        number = float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text, text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


@cache
def offers() -> dict[str, Offer]:
    """Whatever clusters or projects samples without known classes."""
    found = {
        name: Offer(name, method)
        for name, method in all_methods().items()
        if isinstance(method, PythonFunction)
        or (method.spec.gives is not Gives.VALUES and not method.spec.supervised)
    }
    return dict(sorted(found.items(), key=lambda item: (item[0] != FIRST, item[0].lower())))
