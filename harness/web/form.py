"""From the form's values to a study. Nothing that a request names becomes a path or a method."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from omiparity.adapters.spec import Param
from omiparity.core.errors import InputError, unknown_name
from omiparity.core.files import file_names
from omiparity.core.results import ALL_VIEWS
from omiparity.datasets.settings import ClinicalReading, MatrixReading, Reading, SurvivalReading
from omiparity.scores.stability import N_SUBSAMPLES
from omiparity.study.study_file import EACH_VIEW
from omiparity.web.jobs import Upload
from omiparity.web.limits import Limits
from omiparity.web.methods import literal, offers

BUNDLED = "acc"
SEED = Param("seed", int, 1, "Fixes every random draw.", minimum=0)
SUBSAMPLES = Param(
    "subsamples", int, N_SUBSAMPLES, "Refits that measure stability, or 0.", minimum=0, maximum=1000
)
PREPARATIONS = {
    "": ("Use the values as they are", []),
    "log": ("log(x + 1)", ["log"]),
    "zscore": ("Standardise each feature", ["drop_constant", "zscore"]),
    "impute": ("Fill in missing values", ["drop_missing", "impute"]),
    "recipe": (
        "Fill in, log counts, keep 2,000 features, standardise",
        ["drop_missing", "impute", "rappoport_shamir"],
    ),
}
PREPARATION_TITLES = [(name, title) for name, (title, _) in PREPARATIONS.items()]
# These know how to read a file, but have no key that names one.
READINGS: dict[str, type[Reading]] = {
    "tables": MatrixReading,
    "kernels": Reading,
    "survival": SurvivalReading,
    "clinical": ClinicalReading,
}


def settings_key(upload: Upload) -> str:
    return f"settings.{upload.field}.{upload.file}"


def view_names(uploads: Sequence[Upload]) -> list[tuple[str, Upload]]:
    views = [one for one in uploads if one.field in ("tables", "kernels")]
    reserved = [ALL_VIEWS, EACH_VIEW]
    names = file_names([*reserved, *(one.file.partition(".")[0] for one in views)])
    return list(zip(names[len(reserved) :], views, strict=True))


@dataclass
class Form:
    """A filled form. `errors` gathers a message for each field that is wrong."""

    values: Mapping[str, str]
    uploads: Sequence[Upload]
    errors: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.setdefault(name, str(error))

    @property
    def bundled(self) -> bool:
        return "bundled" in self.values

    @property
    def title(self) -> str:
        files = ", ".join(upload.name for _, upload in view_names(self.uploads))
        fallback = "Bundled cohort" if self.bundled else files or "Untitled"
        return (self.values.get("title", "").strip() or fallback)[:100]

    @property
    def methods(self) -> list[str]:
        return [name for name in offers() if f"method.{name}" in self.values]

    def study(self, limits: Limits) -> dict[str, Any]:
        """The study file's content, which is whole only if there are no `errors`."""
        if self.bundled and self.uploads:
            self.errors["data"] = "Remove your files, or untick the bundled cohort."
        if self.values.get("prepare") and all(one.field != "tables" for one in self.uploads):
            self.errors.setdefault("data", "Preparation applies only to uploaded feature tables.")
        return {
            "title": self.title,
            "seeds": [self._number(SEED)],
            "time_limit": limits.fit_seconds,
            "scores": {"n_subsamples": self._number(SUBSAMPLES)},
            "datasets": [{"name": BUNDLED} if self.bundled else self._dataset()],
            "methods": self._methods(),
        }

    def _number(self, param: Param) -> Any:
        with self.checking(param.name):
            if text := self.values.get(param.name, "").strip():
                return param.checked(literal(text), "The job")
        return param.default

    def _methods(self) -> list[dict[str, Any]]:
        asked = {key.removeprefix("method.") for key in self.values if key.startswith("method.")}
        with self.checking("methods"):
            for name in asked - offers().keys():
                raise unknown_name("method", name, offers())
            if not asked:
                raise InputError("Choose at least one method.")
        tables = []
        for name in self.methods:
            with self.checking(name):
                tables.append(offers()[name].table(self.values))
        return tables

    def _dataset(self) -> dict[str, Any]:
        named = view_names(self.uploads)
        sent = {upload.field: upload for upload in self.uploads}
        if not named and "kernels" not in self.errors:
            self.errors.setdefault("tables", "Add a feature table, or kernels and identifiers.")
        if "kernels" in sent and "ids" not in sent:
            self.errors.setdefault("ids", "Kernels need the file that names their samples.")
        if "ids" in sent and "kernels" not in sent:
            self.errors.setdefault("kernels", "Add the kernels, or remove the identifier file.")
        views = {}
        for name, upload in named:
            if upload.field == "tables":
                if upload.name.lower().endswith("_kernel.mat"):
                    self.errors["tables"] = f"{upload.name} is a kernel: add it under kernels."
                views[name] = self._for_tables() | self._source(upload)
            elif "ids" in sent:
                views[name] = self._source(upload) | {"kernel": True, "ids": sent["ids"].file}
        tables = {
            role: self._source(sent[role]) for role in ("survival", "clinical") if role in sent
        }
        return {"name": "cohort", "views": views} | tables

    def _for_tables(self) -> dict[str, Any]:
        shared: dict[str, Any] = {}
        with self.checking("tables"):
            if samples := self.values.get("samples"):
                shared["samples"] = MatrixReading.of({"samples": samples}).samples
            if (chosen := self.values.get("prepare", "")) not in PREPARATIONS:
                raise unknown_name("preparation", chosen, PREPARATIONS)
            if chosen:
                shared["preprocess"] = PREPARATIONS[chosen][1]
        return shared

    def _source(self, upload: Upload) -> dict[str, Any]:
        text = self.values.get(settings_key(upload), "")
        with self.checking(upload.field):
            try:
                settings: dict[str, Any] = tomllib.loads(f"settings = {{{text}}}")["settings"]
            except (tomllib.TOMLDecodeError, RecursionError):
                example = 'encoding = "cp1252", skip = 2'
                raise InputError(f"{upload.name}: write settings as in {example}.") from None
            READINGS[upload.field].of(settings)
            return settings | {"file": upload.file}
        return {}
