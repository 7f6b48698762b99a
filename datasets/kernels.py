"""Precomputed kernels as views: square matrices, named by their margins or by a list."""

from pathlib import Path

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError, listing
from omiparity.core.precomputed import Kernel
from omiparity.datasets.identifiers import as_r_spells, is_named, one_row_each, patient_of
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import Table

ID_FILE = "sample_ids.txt"


def read_ids(path: Path, encoding: str = "utf-8-sig") -> list[str]:
    """One identifier to a line, without a header."""
    try:
        return [line.strip() for line in path.read_text(encoding).rstrip().splitlines()]
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"it is not {encoding.removesuffix('-sig')} text. Set encoding.") from None


def numbered_ids(n: int) -> list[str]:
    return [f"sample_{number}" for number in range(1, n + 1)]


def kernel_in(table: Table, ids: list[str] | None) -> Kernel:
    """Check a table as a kernel. Its identifiers are `ids`, or its own, or else None."""
    frame = table.frame
    with table.naming():
        if frame.shape[0] != frame.shape[1]:
            raise InputError(
                f"a kernel must be square, but this has {frame.shape[0]:,} rows and "
                f"{frame.shape[1]:,} columns."
            )
        if ids is not None and len(ids) != len(frame):
            raise InputError(
                f"the kernel is {len(frame):,} × {len(frame):,}, but there are {len(ids):,} "
                "identifiers."
            )
        rows, columns = (
            [str(one) for one in axis] if is_named(axis) else None for axis in frame.axes
        )
        if rows and columns and columns not in (rows, [as_r_spells(one) for one in rows]):
            if sorted(rows) != sorted(columns) or len(set(rows)) < len(rows):
                odd = listing(sorted(set(rows) ^ set(columns))) or "repeated names"
                raise InputError(f"its rows and columns name different samples: {odd}.")
            frame = frame.iloc[:, pd.Index(columns).get_indexer(pd.Index(rows))]
        own = rows or columns
        if own and ids and own != ids:
            patients, wanted = (pd.Index(map(patient_of, names)) for names in (own, ids))
            if not patients.is_unique or set(patients) != set(wanted):
                odd = listing(sorted(set(patients) ^ set(wanted))) or "repeated patients"
                raise InputError(f"it names its samples, and the identifier file disagrees: {odd}.")
            order = patients.get_indexer(wanted)
            frame = frame.iloc[order, order]
        if not np.isfinite(values := frame.to_numpy()).all():
            raise InputError("a kernel cannot have missing or infinite values.")
        return Kernel(values, ids or own)


def index_kernel(table: Table, ids: list[str] | None, reading: Reading) -> Kernel:
    """Check the kernel, and leave in `table` each sample's row of it, to be matched like a view."""
    kernel = kernel_in(table, ids)
    table.notes.append(f"a kernel of {kernel.n:,} samples")
    if kernel.ids is None:
        table.notes.append("no identifiers, so the samples are numbered")
    names = pd.Index(kernel.ids or numbered_ids(kernel.n), name="id")
    with table.naming():
        table.frame, notes = one_row_each(pd.DataFrame({"row": range(kernel.n)}, names), reading)
    table.notes += notes
    return kernel


def kernel_view(matrix: Floats, matched: pd.DataFrame) -> pd.DataFrame:
    """The kernel among the samples that matching kept."""
    rows = matched["row"].to_numpy()
    if not np.array_equal(rows, np.arange(len(matrix))):
        matrix = matrix[np.ix_(rows, rows)]
    # These names keep its fingerprint apart from that of the same numbers as features.
    columns = [f"kernel with {name}" for name in matched.index]
    return pd.DataFrame(matrix, matched.index, columns, copy=False)
