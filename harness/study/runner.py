"""``op.run``: a study file in, a results folder out."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omiparity.adapters.r.session import start_r_for
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError
from omiparity.core.files import write_json
from omiparity.core.plain import plain
from omiparity.core.results import Record, Results, read_comparison, read_manifest
from omiparity.study import plan as planning
from omiparity.study import store
from omiparity.study.executors import run_here, run_on_cluster
from omiparity.study.plan import Task
from omiparity.study.study_file import Study, read_study


class Progress:
    """Hears how a run goes. This one keeps quiet."""

    def note(self, message: str) -> None:
        """Something that the user should know."""

    def advance(self, done: int, total: int) -> None:
        """So many tasks are stored."""


@dataclass(frozen=True)
class Plan:
    """A study that was read and checked. `pending` are the tasks with no usable stored result."""

    study: Study
    datasets: Mapping[str, Dataset]
    tasks: list[Task]
    pending: list[Task]


def prepare(
    study_file: Path,
    out: Path | None,
    *,
    timed: bool = False,
    without_r: bool = False,
    r_mode: str | None = None,
) -> tuple[Plan, dict[str, Record]]:
    """Read and check the whole study, writing nothing. Also gives the records to reuse."""
    study, folder = read_study(study_file), study_file.absolute().parent
    if out is not None:
        store.refuse_foreign(out)
    if without_r:
        study = planning.without_r(study, folder)
    if out is None or read_manifest(out) is None:  # a finished study may have nothing left for R
        start_r_for(name for one in study.methods for name in (one.name, one.reference))
    datasets = planning.load_datasets(study, folder)
    tasks = planning.plan(study, datasets, folder, timed, r_mode)
    stored = {} if out is None else store.reusable_records(out, tasks)
    pending = [task for task in tasks if task.key not in stored]
    planning.check_methods(pending, datasets)
    return Plan(study, datasets, tasks, pending), stored


def run(
    study: str | Path,
    out: str | Path = "results",
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    timed: bool = False,
    without_r: bool = False,
    r_mode: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run a study, or what is left of it, and write its results and report into `out`.

    Parameters
    ----------
    study : path
        A study file.
    out : path
        A new or empty folder, or that of an earlier run, whose results are reused.
    workers : int, optional
        Tasks at a time. By default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run the tasks on.
    timed : bool
        Run the fits one at a time, warm and repeatedly, for times that can be published.
    without_r : bool
        Leave out the methods and references that need R.
    r_mode : {"auto", "live", "record", "replay"}
        Where the references' answers come from, in a study that names its ``recordings``.
    """
    if timed and (scheduler or workers not in (None, 1)):
        raise InputError("A timed run has this machine to itself: drop workers and scheduler.")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    out, progress = Path(out), progress or Progress()
    plan, records = prepare(Path(study), out, timed=timed, without_r=without_r, r_mode=r_mode)
    for dataset in plan.datasets.values():
        for note in dataset.notes:
            progress.note(f"{dataset.name}: {note}")
    with store.owned(out, lambda: progress.note(f"Waiting for another run that is using {out}.")):
        records |= store.reusable_records(out, plan.pending)
        pending = [task for task in plan.pending if task.key not in records]
        if records:
            progress.note(f"{len(records)} of {len(plan.tasks)} tasks are stored already.")
        progress.advance(len(records), len(plan.tasks))
        if pending:
            if scheduler:
                running = run_on_cluster(pending, plan.datasets, scheduler)
            else:
                running = run_here(pending, plan.datasets, workers)
            with closing(running):
                for record in running:
                    store.store_record(out, record)
                    records[record.key] = record
                    progress.advance(len(records), len(plan.tasks))
        inputs = {
            "title": plan.study.title or Path(study).stem,
            "timed": timed,
            "without_r": without_r,
            "study": plan.study.model_dump(mode="json"),
            "datasets": store.describe_datasets(plan.datasets, plan.tasks, plan.study.scores),
            "tasks": [task.key for task in plan.tasks],
        }
        return _finish(plan, out, plain(inputs), [records[task.key] for task in plan.tasks])


def _finish(plan: Plan, out: Path, inputs: dict[str, Any], records: list[Record]) -> Results:
    if manifest := store.current_manifest(out, inputs):
        return Results(out, manifest, records, read_comparison(out))

    from omiparity.reports.page import write_report
    from omiparity.study.comparing import compare_methods

    (out / "manifest.json").unlink(missing_ok=True)
    manifest = store.new_manifest(inputs, records)
    comparison = compare_methods(Results(out, manifest, records, {}), plan.datasets, plan.study)
    results = Results(out, manifest, records, comparison)
    store.write_tables(results)
    write_report(results, out / "report.html")
    write_json(out / "manifest.json", manifest)
    return results
