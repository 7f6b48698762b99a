"""From a data set's declaration to the data set: read, match, then preprocess."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, listing, unknown_name
from omiparity.core.files import file_sha256
from omiparity.core.precomputed import Kernel
from omiparity.datasets.bundles import BUNDLES, FOLDER, Bundle
from omiparity.datasets.clinical import extract_clinical, extract_labels
from omiparity.datasets.cohorts.catalogue import COHORTS, FOLDER_VARIABLE, VIEWS, cohorts_folder
from omiparity.datasets.cohorts.protocol import with_cohort_files
from omiparity.datasets.declaration import (
    TABLES,
    ClassesSpec,
    ClinicalSpec,
    DatasetSpec,
    SurvivalSpec,
    ViewSpec,
)
from omiparity.datasets.errors import Part, Problems, asking_all, naming
from omiparity.datasets.generators import GENERATORS, generate
from omiparity.datasets.identifiers import is_named
from omiparity.datasets.kernels import index_kernel, kernel_view, read_ids
from omiparity.datasets.matching import align
from omiparity.datasets.matrices import orient_matrices
from omiparity.datasets.preprocessing import RappoportShamir, Step, as_step, run_steps
from omiparity.datasets.sources import read_table
from omiparity.datasets.survival import extract_survival
from omiparity.datasets.table import Table

# Given a package and the name of one of its data sets, gives the data as pandas objects.
RLoader = Callable[[str, str], Any]

_DATA = "OMIPARITY_DATA"
_KINDS: dict[str, tuple[Any, Callable[[Table, Any], None]]] = {
    "survival": (SurvivalSpec, extract_survival),
    "clinical": (ClinicalSpec, extract_clinical),
    "classes": (ClassesSpec, extract_labels),
}


def load(name: str, views: Sequence[str] = (), *, raw: bool = False) -> Dataset:
    """Load a bundled data set or a fetched cohort, or draw a generator's default one.

    Parameters
    ----------
    name : str
        ``"acc"``, ``"leukaemia"``, a cohort that `fetch` has downloaded, or a generator.
    views : sequence of str, optional
        The views wanted. Those of ``"acc"`` are by default ``expression`` and ``mirna``.
    raw : bool
        Whether to leave counts as they are. By default they become log(x + 1).
    """
    if name not in (known := [*BUNDLES, *COHORTS, *GENERATORS]):
        raise unknown_name("data set", name, known)
    names = [views] if isinstance(views, str) else views
    names = names or (BUNDLES[name].default_views if name in BUNDLES else ())
    names = names or (VIEWS if name in COHORTS else ())
    wanted: dict[str, Any] = {view: {"preprocess": []} if raw else {} for view in names}
    return build(DatasetSpec.of({"name": name, "views": wanted}))


def build(spec: DatasetSpec, base: Path = Path(), load_r: RLoader | None = None) -> Dataset:
    """Read, match and preprocess the data set that `spec` declares.

    Parameters
    ----------
    spec : DatasetSpec
    base : Path
        The folder that relative paths start from.
    load_r : callable, optional
        ``load_r(package, name)`` gives a data set of an R package.

    Returns
    -------
    Dataset
        Every table spells a sample alike, and holds only samples that some view has.
    """
    spec = with_cohort_files(spec)
    sources = _Sources(Path(base), load_r, spec.builtin, spec.params)
    view_specs = spec.views or {name: ViewSpec() for name in sources.default_views()}
    readings: dict[Part | None, Any] = {}
    for role, (kind, _) in _KINDS.items():
        reading = getattr(spec, role) or (kind() if role in sources.default_tables() else None)
        if reading is not None:
            readings[Part(role)] = reading
    readings |= {Part("views", name): view for name, view in view_specs.items()}
    views, tables, kernels = asking_all(partial(_read_parts, sources), readings)
    features = {name: view for name, view in view_specs.items() if not view.kernel}

    steps = {name: sources.steps(name, view, spec.preprocess) for name, view in features.items()}
    follows_recipe = any(isinstance(s, RappoportShamir) for own in steps.values() for s in own)
    shared = follows_recipe if spec.shared_samples is None else spec.shared_samples
    labels = {name: Part("views", name) for name in views}
    read = {labels[name]: table for name, table in views.items()} | {
        Part(role): table for role, table in tables.items()
    }
    frames, said = align(_frames(read), list(labels.values()), shared=shared)
    notes = [*sources.notes, *(table.note() for table in read.values() if table.notes), *said]
    prepared = {}
    for name, label in labels.items():
        if name in kernels:
            prepared[name] = kernel_view(kernels[name].matrix, frames[label])
            continue
        with naming(f"{spec.name}, {label}", label):
            prepared[name], done = run_steps(frames[label], steps[name])
        notes += [f"{label}: {'; '.join(done)}."] * bool(done)
    return Dataset(
        spec.name,
        prepared,
        survival=frames.get(Part("survival")),
        clinical=frames.get(Part("clinical")),
        classes=frames[Part("classes")].iloc[:, 0] if "classes" in tables else None,
        notes=tuple(notes),
        sources=sources.hashes,
        kernels=tuple(kernels),
    )


def _read_parts(
    sources: "_Sources", readings: Mapping[Any, Any]
) -> tuple[dict[str, Table], dict[str, Table], dict[str, Kernel]]:
    views, tables, kernels, problems = {}, {}, {}, Problems()
    for (key, name), reading in readings.items():
        with problems.gathered():
            if name is None:
                tables[key] = sources.read(reading, key, numeric=False)
                _KINDS[key][1](tables[key], reading)
                continue
            views[name] = sources.read(reading, name, numeric=True)
            if reading.kernel:
                kernels[name] = index_kernel(views[name], sources.ids(reading), reading)
    problems.raise_any()
    _require_one_size(kernels)
    oriented = [*tables.values(), *(views[name] for name in kernels)]
    known = [one for t in oriented if is_named(t.frame.index) for one in t.frame.index]
    features = [name for name in views if name not in kernels]
    orient_matrices([(views[name], readings[Part("views", name)]) for name in features], known)
    return views, tables, kernels


def _require_one_size(kernels: Mapping[str, Kernel]) -> None:
    sizes = {name: kernel.n for name, kernel in kernels.items() if kernel.ids is None}
    if len(set(sizes.values())) > 1:
        shown = listing(f"{name} has {n:,} rows" for name, n in sizes.items())
        raise InputError(f"Kernels without identifiers must be of one size, but {shown}.")


def _frames(tables: Mapping[Part, Table]) -> dict[Part, pd.DataFrame]:
    """Row numbers do identify samples among tables that were all cut from one."""
    if len({table.identity for table in tables.values()}) > 1:
        return {name: table.frame for name, table in tables.items()}
    return {name: table.frame.rename_axis("id") for name, table in tables.items()}


@dataclass
class _Sources:
    """Finds each table in a file, an R package, a bundled set or generated data."""

    base: Path
    load_r: RLoader | None
    builtin: str | None
    params: Mapping[str, Any]
    hashes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name = self.builtin or ""
        self.bundle: Bundle | None = BUNDLES.get(name)
        self.drawn = generate(name, **self.params) if name in GENERATORS else None
        self.notes = self.drawn.notes if self.drawn else ()

    def default_views(self) -> Sequence[str]:
        return self.bundle.default_views if self.bundle else list(self._generated(numeric=True))

    def default_tables(self) -> Sequence[str]:
        return list(self.bundle.tables if self.bundle else self._generated(numeric=False))

    def steps(self, name: str, view: ViewSpec, for_all: Sequence[Step]) -> Sequence[Step]:
        """Declared steps replace a bundled view's own, so that nothing is logged twice."""
        if view.preprocess is None and not for_all and self.bundle and not view.origin:
            return [as_step(step) for step in self.bundle.views[name]]
        return [*(view.preprocess or ()), *for_all]

    def _path(self, written: str) -> Path:
        if written.startswith(f"${FOLDER_VARIABLE}/"):
            return cohorts_folder() / written.partition("/")[2]
        if not written.startswith(f"${_DATA}/"):
            return self.base / Path(written).expanduser()
        if not os.environ.get(_DATA):
            raise InputError(f"{written}: the environment variable {_DATA} is not set.")
        return Path(os.environ[_DATA]).expanduser() / written.partition("/")[2]

    def ids(self, view: ViewSpec) -> list[str] | None:
        if view.ids is None:
            return None
        path = self._path(view.ids)
        with naming(view.ids, Part("ids")):
            ids = read_ids(path, view.encoding)
        self.hashes[view.ids] = file_sha256(path)
        return ids

    def read(self, spec: Any, name: str, *, numeric: bool) -> Table:
        if spec.r:
            if self.load_r is None:
                raise InputError(f"{spec.r} is in an R package, and build was given no load_r.")
            source, origin = self.load_r(*spec.r.split("::")), spec.r
        elif spec.file:
            source, origin = self._path(spec.file), spec.file
        elif self.bundle:
            files = {**self.bundle.tables, **self.bundle.optional_tables}
            origin = f"{self.builtin}/{name if numeric else files[name]}.csv.gz"
            source = FOLDER / origin
        else:
            generated = self._generated(numeric=numeric)
            if name not in generated:
                raise unknown_name("view" if numeric else "table", name, generated)
            source, origin = generated[name], f"{self.builtin}/{name}"
        part = Part("views", name) if numeric else Part(name)
        table = read_table(source, spec, numeric=numeric, origin=origin, part=part)
        if not spec.origin:
            table.samples = "rows"
        if isinstance(source, Path) and origin not in self.hashes:
            self.hashes[origin] = file_sha256(source)
        elif spec.r:
            content = pd.util.hash_pandas_object(table.frame).to_numpy().tobytes()
            self.hashes[f"{origin} as {name}"] = hashlib.sha256(content).hexdigest()
        return table

    def _generated(self, *, numeric: bool) -> Mapping[str, Any]:
        if self.drawn is None:
            return {}
        tables = {role: getattr(self.drawn, role) for role in TABLES}
        return self.drawn.views if numeric else {k: v for k, v in tables.items() if v is not None}
