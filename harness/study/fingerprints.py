"""What a result depends on, so that a stored one is never stale.

What is known beforehand goes into a task's key. The files that a method turned out to use (local
modules, sourced R scripts, R packages) are stored with its result, and checked before reuse.
"""

import json
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from hashlib import sha256
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.r.environments import installed_environments
from omiparity.adapters.r.session import running_sessions
from omiparity.core.dataset import Dataset
from omiparity.core.files import file_sha256
from omiparity.core.libraries import installed_version
from omiparity.core.plain import plain

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "llvmlite", "lifelines")
_ABSENT, _EDITED = "absent", "edited during the run"


def digest(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=plain).encode()).hexdigest()


def table_digest(table: "pd.DataFrame | pd.Series[Any] | None") -> str | None:
    if table is None:
        return None
    table = pd.DataFrame(table)
    kinds = [str(kind) for kind in table.dtypes]
    if set(kinds) == {"float64"}:
        content: Any = sha256(np.ascontiguousarray(table).data).hexdigest()
    else:
        content = plain(table.to_numpy(object))
    return digest(table.index.tolist(), table.columns.tolist(), kinds, content)


def dataset_digest(dataset: Dataset) -> str:
    views = [(name, table_digest(view)) for name, view in dataset.views.items()]
    return digest(views, *map(table_digest, (dataset.survival, dataset.clinical, dataset.classes)))


def library_versions() -> dict[str, str]:
    return {name: installed_version(name) or _ABSENT for name in ("omiparity", *_LIBRARIES)}


def _our_folders() -> list[Path]:
    # In an editable install these are four folders, and otherwise the first holds the rest.
    parts = ("omiparity", "omiparity.adapters", "omiparity.datasets", "omiparity.reports")
    return [Path(import_module(part).__path__[0]) for part in parts]


@cache
def software_digest() -> str:
    """Python, the numerical libraries and our own source."""
    sources = {
        path
        for folder in _our_folders()
        for kind in ("py", "R")
        for path in folder.rglob(f"*.{kind}")
    }
    return digest(sys.version_info[:3], library_versions(), sorted(map(file_digest, sources)))


def installed_digest() -> str:
    """The files of every installed distribution, any of which a user's method may import."""
    listings = (one.read_text("RECORD") or one.version for one in metadata.distributions())
    return digest(sorted({sha256(listing.encode()).hexdigest() for listing in listings}))


def r_choice_digest() -> str:
    """What decides which R runs, and where it looks for packages."""
    variables = [
        os.environ.get(name) for name in ("OMIPARITY_R", "R_HOME", "R_LIBS", "R_LIBS_USER")
    ]
    return digest(
        [str(one.prefix or shutil.which("R")) for one in installed_environments()], variables
    )


def file_digest(path: Path, since: float = float("inf")) -> str:
    """A file that changed after `since` gets a value that no file matches."""
    try:
        status = path.stat()
    except OSError:
        return _ABSENT
    if status.st_ctime > since:
        return _EDITED
    return _content_digest(path, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=4096)
def _content_digest(path: Path, changed: int, size: int) -> str:
    return file_sha256(path)


def used_files(since: float, local_modules: bool) -> dict[str, str]:
    """The files behind what this process, started at `since`, and its Rs have loaded."""
    paths = list(_local_modules()) if local_modules else []
    for session in running_sessions():
        paths += session.used_files()
    foreign = (path for path in paths if not path.startswith(_prefixes(installed=False)))
    return {path: file_digest(Path(path), since) for path in sorted(foreign)}


@cache
def watch_code() -> dict[str, set[str]]:
    """From now on, note the files that this process executes and the modules that it asks for."""
    seen: dict[str, set[str]] = {"exec": set(), "import": set()}

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event in seen:
            seen[event].add(args[0] if event == "import" else getattr(args[0], "co_filename", "<>"))

    sys.addaudithook(note)
    return seen


def _local_modules() -> Iterator[str]:
    seen = watch_code()
    loaded = [getattr(one, "__dict__", {}).get("__file__") for one in list(sys.modules.values())]
    paths = [path for path in (*loaded, *seen["exec"].copy()) if isinstance(path, str)]
    # An import that failed may succeed once its file is there, or is mended.
    for name in seen["import"] - sys.modules.keys():
        stem = name.replace(".", os.sep)
        paths += [f"{folder}/{stem}{end}" for folder in sys.path for end in (".py", "/__init__.py")]
    for path in paths:
        if not path.startswith(("<", *_prefixes(installed=True))):
            yield str(Path(path).absolute())


@cache
def _prefixes(*, installed: bool) -> tuple[str, ...]:
    folders = [str(folder) for folder in _our_folders()]
    if installed:
        folders += [sysconfig.get_path("stdlib"), site.getusersitepackages()]
        folders += [entry for entry in sys.path if entry.endswith(".zip")]
        folders += site.getsitepackages()
    return tuple(folder + os.sep for folder in folders)
