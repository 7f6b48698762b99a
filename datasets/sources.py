"""The one way from a file or an object to a table."""

import os
from pathlib import Path
from typing import Any

from omiparity.core.errors import InputError
from omiparity.datasets.errors import Part, naming
from omiparity.datasets.formats.containers import READERS, read_object
from omiparity.datasets.formats.repositories import read_text
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import Table


def read_table(
    source: Any,
    reading: Reading,
    *,
    numeric: bool,
    origin: str | None = None,
    part: Part | None = None,
) -> Table:
    """Read a path or an object in memory. A `numeric` table holds doubles, and no text."""
    is_path = isinstance(source, str | os.PathLike)
    origin = origin or (os.fspath(source) if is_path else f"The {type(source).__name__}")
    with naming(origin, part):
        read = _read_file if is_path else read_object
        table = read(source, reading, numeric=numeric)
        if not len(table.frame):
            chosen = " that the setting where keeps" if reading.where else ""
            raise InputError(f"it has no rows of data{chosen}.")
    table.origin, table.part = origin, part
    table.identity = (origin, reading.object, reading.sheet, reading.skip, len(table.frame))
    return table


def _read_file(source: Any, reading: Reading, *, numeric: bool) -> Table:
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError("it is not a regular file." if path.exists() else "there is no such file.")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        return read_text(path, reading, numeric=numeric)
    try:
        return reader(path, reading, numeric=numeric)
    except InputError:
        raise
    except Exception as error:
        # Each library has exceptions of its own for a damaged file.
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"it cannot be read as a {path.suffix} file: {cause}.") from error
