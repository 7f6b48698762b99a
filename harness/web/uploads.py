"""Keeps uploaded files, under names of our making and in formats that are only data."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from scipy.io.matlab import MatReadError, matfile_version
from werkzeug.datastructures import FileStorage

from omiparity.core.errors import InputError
from omiparity.datasets.formats.containers import READERS
from omiparity.web.limits import MOST_FILES, SPARE_BYTES, Limits
from omiparity.web.tables import Upload

Sent = Sequence[tuple[str, FileStorage]]  # each file, after the field that it came through

_TEXT = (".csv", ".tsv", ".txt", ".gct", ".gz", ".bz2", ".xz")
# Their readers evaluate nothing, and follow no reference to another file.
_BINARY = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".rds", ".rda", ".rdata", ".npy", ".mat")
_LONGEST_STEM = 50  # characters, of up to four bytes each


def receive(
    held: Sequence[Upload], sent: Sent, folder: Path, limits: Limits
) -> tuple[list[Upload], dict[str, str]]:
    """Add files to those `held`, and delete those that no table uses. None replaces another.

    Also gives why any were refused, by their field or under "files".
    """
    uploads, errors = list(held), dict[str, str]()
    for path in set(folder.iterdir()) - {folder / one.file for one in uploads}:
        path.unlink()
    arriving = sum(_size(file) for _, file in sent)
    stored = sum(path.stat().st_size for path in folder.iterdir())
    if len(held) + len(sent) > MOST_FILES:
        return uploads, {"files": f"A job may have {MOST_FILES} files."}
    if sent and stored + arriving > limits.upload_bytes:
        return uploads, {"files": f"A job may have {limits.upload_bytes / 1e6:,g} MB in all."}
    if sent and shutil.disk_usage(folder).free < arriving + SPARE_BYTES:
        return uploads, {"files": "The server's disk is too full for these files."}
    for field, file in sent:
        try:
            uploads.append(keep(file, field, folder))
        except InputError as error:
            errors[field] = f"{errors.get(field, '')}\n{error}".strip()
    return uploads, errors


def _size(sent: FileStorage) -> int:
    size = sent.stream.seek(0, os.SEEK_END)
    sent.stream.seek(0)
    return size


def keep(sent: FileStorage, field: str, folder: Path) -> Upload:
    """Store a file in `folder`. An ordinary name stays, so the study also runs on the original."""
    name = PureWindowsPath(sent.filename or "").name[-200:]
    suffix = Path(name).suffix
    if suffix.lower() in READERS and suffix.lower() not in _BINARY:
        raise InputError(f"{name}: this format can point to other files. Export it as CSV.")
    if _is_hdf5_matlab(sent):
        raise InputError(
            f"{name}: a MAT file of version 7.3 can point to other files. Save it with -v7."
        )
    if suffix.lower() == ".mat" and _starts_with(sent, b"#"):
        raise InputError(f"{name} is in Octave's own text format. In Octave, save it with -v7.")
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


def _starts_with(sent: FileStorage, start: bytes) -> bool:
    found = sent.stream.read(len(start))
    sent.stream.seek(0)
    return found == start


def _is_hdf5_matlab(sent: FileStorage) -> bool:
    try:
        return bool(matfile_version(sent.stream)[0] == 2)  # type: ignore[arg-type]
    except (MatReadError, ValueError, IndexError, TypeError):  # by SciPy's version
        return False
    finally:
        sent.stream.seek(0)
