"""Keeps uploaded files, under names of our making and in formats that are only data."""

import filecmp
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PureWindowsPath

from scipy.io.matlab import MatReadError, matfile_version
from werkzeug.datastructures import FileStorage

from omiparity.core.errors import InputError
from omiparity.datasets.formats.containers import READERS
from omiparity.web.jobs import Upload

SEVERAL = ("tables", "kernels")
FIELDS = (*SEVERAL, "ids", "survival", "clinical")

_TEXT = (".csv", ".tsv", ".txt", ".gct", ".gz", ".bz2", ".xz")
# Their readers evaluate nothing, and follow no reference to another file.
_BINARY = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".rds", ".rda", ".rdata", ".npy", ".mat")
_LONGEST_STEM = 50  # characters, of up to four bytes each


def name_of(sent: FileStorage) -> str:
    """The file's name on the user's computer, without any folder."""
    return PureWindowsPath(sent.filename or "").name[-200:]


def keep(sent: FileStorage, field: str, folder: Path) -> Upload:
    """Store a file in `folder`. An ordinary name stays, so the study also runs on the original."""
    name = name_of(sent)
    suffix = Path(name).suffix
    if suffix.lower() in READERS and suffix.lower() not in _BINARY:
        raise InputError(f"{name}: this format can point to other files. Export it as CSV.")
    if _is_hdf5_matlab(sent):
        raise InputError(
            f"{name}: a MAT file of version 7.3 can point to other files. Save it with -v7."
        )
    stem = name.removesuffix(suffix)
    if suffix.lower() not in (*_TEXT, *_BINARY):
        stem, suffix = name, ".txt"  # so that nothing here can be imported or sourced
    stem = re.sub(r"[^\w. ()+-]", "_", stem).lstrip(". -")[:_LONGEST_STEM] or "file"
    arriving = folder / ".arriving"
    try:
        sent.save(arriving)
        for file in _candidates(stem, suffix):
            filecmp.clear_cache()
            if not (folder / file).exists() or filecmp.cmp(folder / file, arriving, shallow=False):
                break
        arriving.replace(folder / file)
    finally:
        arriving.unlink(missing_ok=True)
    return Upload(field=field, name=name, file=file)


def _candidates(stem: str, suffix: str) -> Iterator[str]:
    yield stem + suffix
    yield from (f"{number}-{stem}{suffix}" for number in count(2))


def _is_hdf5_matlab(sent: FileStorage) -> bool:
    try:
        return bool(matfile_version(sent.stream)[0] == 2)  # type: ignore[arg-type]
    except (MatReadError, ValueError, IndexError):
        return False
    finally:
        sent.stream.seek(0)
