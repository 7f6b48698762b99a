"""Reads and checks a job's study in a process of its own, which a bad file may crash."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from threading import BoundedSemaphore, Lock
from typing import Any

import pandas as pd
from werkzeug.exceptions import TooManyRequests

from omiparity.adapters.fitting import fit
from omiparity.adapters.running import check_call
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, RUnavailableError, listing
from omiparity.core.files import write_json
from omiparity.datasets.errors import ReadError
from omiparity.isolation import IsolatedProcess
from omiparity.study.methods import method_named, problem_of
from omiparity.study.plan import Task, check_methods, load_datasets, plan
from omiparity.study.study_file import read_study
from omiparity.web.form import Form, view_names
from omiparity.web.jobs import STUDY
from omiparity.web.limits import MOST_READERS, READING_BYTES, READING_SECONDS

_SUMMARY = "read.json"
_SAMPLES = "samples.json"
_CORNER = 4  # rows and columns that are shown of each table


class Reader:
    """One warm process, used by one upload at a time."""

    def __init__(self) -> None:
        self._process = IsolatedProcess()
        self._turn = Lock()
        self._places = BoundedSemaphore(MOST_READERS)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Waiting uploads must leave the server threads for its pages."""
        if not self._places.acquire(blocking=False):
            raise TooManyRequests("Other uploads are being read. Reload this page in a moment.")
        try:
            yield
        finally:
            self._places.release()

    def read(self, folder: Path, form: Form) -> int:
        """Check the job in `folder`, and count its tasks. A fault goes into the form's errors."""
        try:
            with self._turn:
                return self._process.call(
                    _read, folder, time_limit=READING_SECONDS, memory_limit=READING_BYTES
                )
        except (InputError, RUnavailableError) as error:
            form.errors[_field_of(error, form)] = str(error).replace(f"{folder / 'inputs'}/", "")
        except Exception as error:  # a crash or a limit, which must not lose the form
            form.errors["data"] = f"The files could not be read. {error}"
        return 0

    def close(self) -> None:
        self._process.close()


class _MethodError(InputError):
    """A method cannot run as the form sets it."""

    method = ""


def _field_of(error: Exception, form: Form) -> str:
    """The field of the form that an error is about."""
    if isinstance(error, _MethodError):
        return error.method.partition("+")[0]  # a chain is set under its first step
    if not isinstance(error, ReadError) or error.part is None:
        return "data"
    if error.part.view is not None:
        return dict(view_names(form.uploads))[error.part.view].field
    return error.part.key


@contextmanager
def _checking(method: str, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except (InputError, RUnavailableError) as caught:
        error = _MethodError(f"{prefix}{caught}")
        error.method = method
        raise error from None


def _read(folder: Path) -> int:
    inputs = folder.absolute() / "inputs"
    study = read_study(inputs / STUDY)
    datasets = load_datasets(study, inputs)
    (dataset,) = datasets.values()
    tasks = plan(study, datasets, inputs, timed=False)
    for method, group in groupby(tasks, key=lambda task: task.method):
        own = list(group)
        with _checking(method):
            check_methods(own, datasets)
        with _checking(method, prefix=f"{method}: "):
            for task in own:
                _check_ahead(task, dataset)
    tables = [_described(f"View {name}", view) for name, view in dataset.views.items()]
    for name, table in (("Survival", dataset.survival), ("Clinical", dataset.clinical)):
        if table is not None:
            tables.append(_described(name, table))
    runs = [task.blank_record().title for task in tasks]
    write_json(folder / _SUMMARY, {"tables": tables, "notes": dataset.notes, "runs": runs})
    write_json(folder / _SAMPLES, {"clinical": _clinical(dataset), "components": _axes(dataset)})
    return len(tasks)


def _check_ahead(task: Task, dataset: Dataset) -> None:
    """A study takes a refusal for a result. Here it is a mistake that the user can still mend."""
    method = method_named(task.method, task.folder)
    problem = problem_of(dataset, task.view, supervised=False).for_method(method.spec, method.name)
    problem.check(method.spec, "It")
    if isinstance(k := task.params.get("k"), int) and k > len(problem.x):
        raise InputError(f"k must not exceed the {len(problem.x)} samples, but is {k}.")
    check_call(method, problem, task.params)


def _described(name: str, table: pd.DataFrame) -> dict[str, Any]:
    corner = table.iloc[:_CORNER, :_CORNER]
    return {
        "name": name,
        "shape": table.shape,
        "missing": int(table.isna().to_numpy().sum()),
        "columns": list(map(str, corner.columns)),
        "more": listing(table.columns[_CORNER:]),
        "rows": [list(map(_cell, row)) for row in corner.itertuples(name=None)],
    }


def _cell(value: Any) -> str:
    return "NA" if pd.isna(value) else f"{value:.5g}" if isinstance(value, float) else str(value)


def _clinical(dataset: Dataset) -> dict[str, dict[str, Any]]:
    columns = () if dataset.clinical is None else dataset.clinical.items()
    return {
        str(name): {str(one): label for one, label in column.dropna().items()}
        for name, column in columns
    }


def _axes(dataset: Dataset) -> dict[str, Sequence[float]]:
    """Principal components, in which to draw the clusters of a method that projects nothing."""
    for method in ("py:prcomp", "py:kpca"):
        with suppress(InputError):
            found = fit(method, dataset, dims=3)
            if found.ids is not None and found.embedding is not None:
                return dict(zip(map(str, found.ids), found.embedding.tolist(), strict=True))
    return {}


def summary(folder: Path) -> Any:
    """What was read of the job in `folder`."""
    return json.loads((folder / _SUMMARY).read_bytes())


def samples(folder: Path) -> Any:
    """Each sample's clinical labels and principal components."""
    return json.loads((folder / _SAMPLES).read_bytes())
