"""The study file."""

import tomllib
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ByteSize, Field, model_validator

from omiparity.adapters.spec import R_INTEGER_MAX
from omiparity.core.errors import InputError
from omiparity.core.results import ALL_VIEWS
from omiparity.core.settings import OneOrMore, Settings
from omiparity.datasets import DatasetSpec
from omiparity.datasets.preprocessing import Steps
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules
from omiparity.scores.settings import ScoreSettings

EACH_VIEW = "each"
_RESERVED = {"seed": "seeds", "time_limit": "time_limit"}

Seed = Annotated[int, Field(ge=-R_INTEGER_MAX, le=R_INTEGER_MAX, strict=True)]
Choices = Annotated[list[Any], Field(min_length=1)]


class MethodSpec(Settings):
    """One ``[[methods]]`` table. ``docs/study-file.md`` describes its keys."""

    name: str
    label: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Choices] = Field(default_factory=dict)
    preprocess: Steps = ()
    reference: str | None = None
    require_parity: bool = True
    fields: dict[str, Any] = Field(default_factory=dict)
    names: dict[str, str] = Field(default_factory=dict)
    shapes: dict[str, str] = Field(default_factory=dict)
    views: Annotated[OneOrMore[str], Field(min_length=1)] = (ALL_VIEWS,)
    datasets: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    labels: str | dict[str, str] | None = None
    column: str | None = None
    depends: OneOrMore[str] = ()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name in self.params.keys() & self.grid.keys():
            raise InputError(f"{name!r} is in both params and grid.")
        for name in _RESERVED.keys() & (self.params | self.grid).keys():
            raise InputError(f"Set {name!r} as {_RESERVED[name]!r}, at the top of the study.")
        if self.labels is not None and (self.params or self.grid or self.reference or self.depends):
            raise InputError("Labels made elsewhere take no params, grid, reference or depends.")
        if self.reference is None and (self.fields or self.names or self.shapes):
            raise InputError("fields, names and shapes belong to a comparison: name a reference.")
        Rules().declaring(self.shapes, self.names, self.fields)
        if self.labels is not None and self.preprocess:
            raise InputError("Labels made elsewhere take no preprocess.")
        if self.reference == self.name:
            raise InputError(f"{self.name} cannot be its own reference.")
        if self.labels is None and self.column is not None:
            raise InputError(
                "column chooses among the columns of a labels file, and there is none."
            )
        return self

    def settings(self) -> list[dict[str, Any]]:
        """Every combination of the grid, with the fixed parameters."""
        points = product(*self.grid.values())
        return [dict(zip(self.grid, point, strict=True)) | self.params for point in points]


class Options(Settings):
    """The settings that every task shares."""

    scores: ScoreSettings = ScoreSettings()
    tolerance: float = Field(default=DEFAULT_TOLERANCE, ge=0, lt=1, strict=True)
    allow_undecidable: bool = False
    time_limit: float | None = Field(default=None, gt=0, le=1e6, strict=True)
    memory_limit: ByteSize | None = Field(default=None, ge=100_000_000)


class Study(Options):
    """A whole study file."""

    title: str | None = None
    recordings: str | None = None
    seeds: Annotated[OneOrMore[Seed], Field(min_length=1)] = (1,)
    datasets: Annotated[list[DatasetSpec], Field(min_length=1)]
    methods: Annotated[list[MethodSpec], Field(min_length=1)]

    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.model_fields})


def read_study(path: Path) -> Study:
    try:
        return Study.of(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read the study {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
