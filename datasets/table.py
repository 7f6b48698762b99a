"""A table as its source holds it, made from cells of text or from typed columns."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, as_floats
from omiparity.core.errors import InputError
from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import Notation, as_text, find_notation, is_id_name, looks_numeric
from omiparity.datasets.columns import choose_columns
from omiparity.datasets.errors import Part, naming
from omiparity.datasets.formats.tokenizer import split_grid
from omiparity.datasets.identifiers import ROW_NUMBER, is_named
from omiparity.datasets.layout import Layout, Row
from omiparity.datasets.settings import Axis, Reading

HEAD_ROWS = 200
# A cell held as a Python string takes about this many times a double's memory.
TEXT_COPIES = 10


@dataclass
class Table:
    """What was read, and how.

    Attributes
    ----------
    frame : DataFrame
        An axis that the source gives no names is numbered from 1.
    lines : sequence of int
        The line of each row, in a text file or a spreadsheet.
    samples : {"rows", "columns"} or None
        Where the samples are, if the format says.
    origin : str
        The source's name in messages.
    part : Part or None
        What it is in a data set.
    identity : tuple
        Equal for tables whose rows are the same rows of the same source.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation)
    lines: Sequence[int] = ()
    samples: Axis | None = None
    origin: str = ""
    part: Part | None = None
    identity: tuple[Any, ...] = ()

    def place(self, row: int, column: object) -> str:
        line = f"line {self.lines[row]}, " if self.lines else ""
        return f"{line}row {str(self.frame.index[row])!r}, column {column!r}"

    def cells(self, column: str) -> list[str]:
        if isinstance(values := self.frame[column], pd.DataFrame):
            raise InputError(
                f"several columns are called {column!r}. Give the number of each that is not "
                "wanted in drop_columns."
            )
        return list(map(self.notation.text, values.tolist()))

    def naming(self) -> AbstractContextManager[None]:
        """Say in any ``InputError`` that it is about this table."""
        return naming(self.origin, self.part)

    def note(self) -> str:
        return f"{self.origin}: {'; '.join(self.notes)}."


class Body(NamedTuple):
    """Rows of data: the identifier, the line and the values of each."""

    ids: list[str]
    lines: list[int]
    values: Any


def numbers_of(cells: Sequence[str], notation: Notation, place: Callable[[int], str]) -> Floats:
    """Parse `cells`. `place(i)` names the position of one that is not a number."""
    values = notation.each_number(cells)
    if None in values:
        at = values.index(None)
        cell = cells[at]
        remedy = notation.remedy(cell)
        if not looks_numeric(cell):
            remedy += " If its row or column is not data, name it in drop_rows or drop_columns."
        raise InputError(f"{place(at)}: {cell[:40]!r} is not a number. {remedy}")
    return np.array(values, dtype=np.float64)


def _numbers_in(row: Row, layout: Layout, notation: Notation) -> Floats:
    """Parse one row of a matrix. `row` holds only the cells of data, after its identifier."""
    identifier, *cells = row.cells

    def place(at: int) -> str:
        column = layout.columns.kept[at]
        named = f"row {identifier!r}, " if identifier else ""
        return f"line {row.line}, {named}column {layout.names[column] or column + 1!r}"

    return numbers_of(cells, notation, place)


def _selected(row: Row, layout: Layout) -> Row:
    """The identifier of a row, and then its cells of data."""
    at = layout.columns.identifier
    data = [row.cells[j] for j in layout.columns.kept]
    return Row(row.line, ["" if at is None else row.cells[at], *data])


def notation_of(rows: Iterable[Row], layout: Layout, sep: str, reading: Reading) -> Notation:
    cells = (
        (row.line, row.cells[j])
        for row in rows
        if row.line >= layout.first_line and len(row.cells) >= len(layout.names)
        for j in layout.columns.kept[:HEAD_ROWS]
    )
    return find_notation(cells, sep, reading)


def body_of(rows: Iterable[Row], layout: Layout, notation: Notation, *, numeric: bool) -> Body:
    data = [_selected(row, layout) for row in rows if layout.holds_data(row)]
    values: Any
    if not numeric:
        values = np.array([row.cells[1:] for row in data], dtype=object)
    else:
        text = "\n".join("\0".join(row.cells[1:]) for row in data)
        grid = None if '"' in text else split_grid(text, "\0", len(layout.columns.kept))
        values = notation.numbers(grid) if grid and len(grid.bounds) == len(data) else None
        if values is None:
            values = np.array([_numbers_in(row, layout, notation) for row in data])
    ids, lines = [row.cells[0] for row in data], [row.line for row in data]
    return Body(ids, lines, values.reshape(len(data), len(layout.columns.kept)))


def laid_out(body: Body, layout: Layout, notation: Notation) -> Table:
    ids, lines, values = body
    names = [layout.names[j] for j in layout.columns.kept]
    unnamed = layout.columns.identifier is None
    frame = pd.DataFrame(
        values,
        index=_axis(None if unnamed else ids, len(ids), layout.columns.may_be_row_numbers),
        columns=_axis(names if layout.has_header or values.dtype == object else None, len(names)),
        dtype=values.dtype,
        copy=False,
    )
    notes = ["decimal commas"] * (notation.decimal == ",") + layout.notes
    return Table(frame, notes, notation, lines)


def from_frame(frame: pd.DataFrame, reading: Reading, *, numeric: bool) -> Table:
    """Take a typed table, whose identifiers are its index or one of its columns."""
    if frame.empty:
        raise InputError(f"it is empty: {frame.shape[0]} rows and {frame.shape[1]} columns.")
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("it has several levels of names. Keep one level on each axis.")
    require_values_fit(frame.size)
    names = [as_text(name) for name in frame.columns.tolist()]
    has_ids, has_names = is_named(frame.index), is_named(frame.columns)

    def peek(j: int) -> list[str]:
        return [as_text(value) for value in frame.iloc[:HEAD_ROWS, j]]

    # Types say more than text does: a first column of numbers is data, unless its name says not.
    first_is_data = frame.dtypes.iloc[0].kind in "biuf" and not _has_id_column(names, frame)
    indexed = (has_ids and not _is_shuffled_range(frame, names)) or first_is_data
    shown = names if has_names else [f"V{j + 1}" for j in range(len(names))]
    columns = choose_columns(shown, peek, reading, numeric=numeric, indexed=indexed)
    ids = None
    if columns.identifier is not None:
        ids = [as_text(value) for value in frame.iloc[:, columns.identifier].tolist()]
    elif has_ids:
        ids = [as_text(value) for value in frame.index.tolist()]
    kept = [shown[j] for j in columns.kept]
    if len(kept) < len(names):
        frame = frame.iloc[:, columns.kept]
    frame = frame.set_axis(_axis(ids, len(frame), columns.may_be_row_numbers))
    frame = frame.set_axis(_axis(kept if has_names or not numeric else None, len(kept)), axis=1)
    if reading.drop_rows:
        frame = frame[~frame.index.isin(reading.drop_rows)]
    table = Table(frame, columns.notes, find_notation((), ",", reading))
    if numeric:
        table.frame = pd.DataFrame(_floats(table), frame.index, frame.columns, copy=False)
    return table


def _has_id_column(names: Sequence[str], frame: pd.DataFrame) -> bool:
    """Whether a column that is named like identifiers holds text or whole numbers."""
    return any(
        is_id_name(name) and (kind.kind != "f" or (frame.iloc[:, j] % 1 == 0).all())
        for j, (name, kind) in enumerate(zip(names[:HEAD_ROWS], frame.dtypes, strict=False))
    )


def _is_shuffled_range(frame: pd.DataFrame, names: Sequence[str]) -> bool:
    """Sorting or filtering leaves row numbers in the index, and the identifiers in a column."""
    is_numbers = frame.index.dtype.kind in "iu" and frame.index.name is None
    return is_numbers and _has_id_column(names, frame)


def _axis(names: list[str] | None, n: int, may_be_row_numbers: bool = False) -> "pd.Index[Any]":
    if names is None or (
        may_be_row_numbers and any(names == list(map(str, range(i, i + n))) for i in (0, 1))
    ):
        return pd.RangeIndex(1, n + 1, name=ROW_NUMBER)
    return pd.Index(names, dtype="str")


def _floats(table: Table) -> Floats:
    frame = table.frame
    is_number = np.array([kind.kind in "biuf" for kind in frame.dtypes])
    if is_number.all():
        values = frame.to_numpy(np.float64, copy=True, na_value=np.nan)
    else:
        values = np.empty(frame.shape)
        values[:, is_number] = as_floats(frame.loc[:, is_number], "The matrix")
        for j in np.flatnonzero(~is_number).tolist():
            cells = [table.notation.text(value) for value in frame.iloc[:, j]]
            place = partial(table.place, column=frame.columns[j])
            values[:, j] = numbers_of(cells, table.notation, place)
    if table.notation.codes:
        return np.where(np.isin(values, list(table.notation.codes)), np.nan, values)
    return values
