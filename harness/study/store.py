"""The results folder while a run owns it."""

import json
import platform
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_info

from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, listing
from omiparity.core.files import PARTIAL, csv_by_id, csv_text, file_names, write_json, write_whole
from omiparity.core.results import (
    FORMAT,
    FORMAT_VERSION,
    Record,
    Results,
    Status,
    read_manifest,
    record_path,
)
from omiparity.scores.settings import ScoreSettings
from omiparity.study.fingerprints import file_digest, library_versions
from omiparity.study.plan import Task

_MARK = ".omiparity"
_OUTPUTS = ("scores.csv", "parity.csv", "comparison.json", "report.html")


def refuse_foreign(folder: Path) -> None:
    """A folder is ours if it is new, empty or marked."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    held = sorted(path.name for path in folder.glob("*"))
    if read_manifest(folder) is None and held and _MARK not in held:
        raise InputError(
            f"{folder} is not a results folder, and holds {listing(held, 3)}. Name a new or an "
            "empty one."
        )


@contextmanager
def owned(folder: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Hold the folder, after any other run that does."""
    refuse_foreign(folder)
    (folder / _MARK).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _MARK / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        for abandoned in folder.rglob(f".*{PARTIAL}"):
            abandoned.unlink()
        yield
    finally:
        lock.release()


def reusable_records(folder: Path, tasks: Sequence[Task]) -> dict[str, Record]:
    """Stored records that are still right. A crash or a limit may have been the machine's doing."""
    records = {}
    digests: dict[str, str] = {}
    for task in tasks:
        try:
            record = Record.read(record_path(folder, task.key))
        except (FileNotFoundError, ValueError):
            continue
        for path in record.files.keys() - digests.keys():
            digests[path] = file_digest(Path(path))
        settled = record.status in (Status.OK, Status.REFUSED) and not record.problems
        if settled and all(digests[path] == stored for path, stored in record.files.items()):
            records[task.key] = record
    return records


def store_record(folder: Path, record: Record) -> None:
    # The manifest vouches for the tables, which this record may be about to outdate.
    (folder / "manifest.json").unlink(missing_ok=True)
    write_whole(record_path(folder, record.key), record.content())


def current_manifest(folder: Path, inputs: dict[str, Any]) -> dict[str, Any] | None:
    """The stored manifest, if the tables and the report were made from exactly these inputs."""
    manifest = read_manifest(folder) or {}
    same = all(manifest.get(name) == value for name, value in inputs.items())
    whole = same and all((folder / name).exists() for name in (*_OUTPUTS, *manifest["labels"]))
    return manifest if whole else None


def describe_datasets(
    datasets: Mapping[str, Dataset], tasks: Sequence[Task], scores: ScoreSettings
) -> dict[str, Any]:
    """A data set's sources include the labels made elsewhere, and the files of the `scores`."""
    found = tasks[0].options.scores.files  # as located, where `scores` has them as written
    shared = {getattr(scores, key): file_digest(path) for key, path in found.items()}
    sources = {name: {**dataset.sources, **shared} for name, dataset in datasets.items()}
    for task in tasks:
        if task.labels is not None:
            sources[task.dataset] |= task.labels.attrs["sources"]
    return {
        name: {
            "views": {view: list(table.shape) for view, table in dataset.views.items()},
            "sources": sources[name],
            "notes": dataset.notes,
        }
        for name, dataset in datasets.items()
    }


def new_manifest(inputs: dict[str, Any], records: Sequence[Record]) -> dict[str, Any]:
    r_versions = defaultdict(set)
    for record in records:
        for name, version in record.versions.items():
            r_versions[name].add(version)
    libraries = (one for one in threadpool_info() if one["user_api"] == "blas")
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": f"{platform.system()} {platform.machine()}",
        "python": {"Python": platform.python_version()} | library_versions(),
        "blas": sorted({f"{one['internal_api']} {one['version']}" for one in libraries}),
        "r": {name: ", ".join(sorted(versions)) for name, versions in r_versions.items()},
        "labels": dict(_label_files(records)),
    } | inputs


def _label_files(records: Sequence[Record]) -> Iterator[tuple[str, str]]:
    places = list(dict.fromkeys(one.place for one in records if one.labels is not None))
    return zip((f"labels/{name}.csv" for name in file_names(places)), places, strict=True)


def write_tables(results: Results) -> None:
    folder = results.folder
    write_whole(folder / "scores.csv", csv_text(results.scores))
    write_whole(folder / "parity.csv", csv_text(results.parity))
    write_json(folder / "comparison.json", results.comparison)
    # A paper must not take its tables from an earlier run.
    if (exported := folder / "export").is_dir():
        exported.rename(mkdtemp(prefix="export-outdated-", dir=folder))
    # Only files that an earlier run wrote are removed, never the user's own.
    written = folder / _MARK / "labels.json"
    for name in json.loads(written.read_bytes()) if written.exists() else ():
        (folder / "labels" / Path(name).name).unlink(missing_ok=True)
    write_json(written, list(results.manifest["labels"]))
    for name, place in results.manifest["labels"].items():
        here = (one for one in results.records if one.place == place and one.labels is not None)
        columns = {one.title: pd.Series(one.labels, one.ids, dtype=object) for one in here}
        table = pd.concat(columns, axis=1, sort=False).copy()  # the copy is one block
        write_whole(folder / name, csv_by_id(table))
