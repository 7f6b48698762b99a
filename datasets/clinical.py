"""Clinical variables and labels: columns that may hold numbers or text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.errors import InputError, listing, unknown_name
from omiparity.datasets.cells import words
from omiparity.datasets.errors import choose
from omiparity.datasets.identifiers import left_out, one_row_each
from omiparity.datasets.missing import is_missing
from omiparity.datasets.settings import ClinicalReading, LabelReading
from omiparity.datasets.table import Table

_LABEL_WORDS = frozenset(
    ["cluster", "clusters", "label", "labels", "class", "classes", "subtype", "group"]
)
_MEASUREMENT = re.compile(r"[-+−]?(\d+|\d{1,3}([.,'\s]\d{3})+|(?=[.,]\d))([.,]\d+)?([eE][-+]?\d+)?")
_CODE = re.compile(r"0\d+")
_MOSTLY = 0.8
_FEWEST_MEASUREMENTS = 5


def known_cells(table: Table, column: str) -> list[str]:
    """A column as text, with an empty string for each way to write a missing value."""
    if column not in table.frame.columns:
        raise unknown_name("column", column, table.frame.columns)
    cells = table.cells(column)
    missing = table.notation.missing.union(filter(is_missing, set(cells)))
    return ["" if cell in missing else cell for cell in cells]


def extract_clinical(table: Table, reading: ClinicalReading) -> None:
    """Type each column, and leave one row for each sample."""
    with table.naming():
        names = [name for name in reading.columns or table.frame.columns if name]
        if "" in table.frame.columns and not reading.columns:
            table.notes.append("columns without a name set aside")
        for name in set(reading.text_columns) - set(table.frame.columns):
            raise unknown_name("column", name, table.frame.columns)
        columns = {name: _typed(table, name, name in reading.text_columns) for name in names}
        frame = pd.DataFrame(columns, index=table.frame.index)
        table.notes.append(f"{len(frame):,} rows, {len(names):,} variables")
        table.frame, notes = one_row_each(frame, reading)
        table.notes += notes


def _typed(table: Table, name: str, is_text: bool) -> Any:
    cells = known_cells(table, name)
    if is_text:
        return _as_column(cells)
    if isinstance(table.frame[name].dtype, pd.CategoricalDtype):
        return _as_column(_in_one_case(table, name, cells))
    numbers = table.notation.each_number(cells)
    if None not in numbers:
        return _as_column(cells) if _has_codes(cells) else np.array(numbers, dtype=np.float64)
    # A measurement with a stray word would otherwise be tested as so many categories.
    distinct = set(cells) - {""}
    n_numeric = sum(bool(_MEASUREMENT.fullmatch(cell)) for cell in distinct)
    if n_numeric >= max(_FEWEST_MEASUREMENTS, _MOSTLY * len(distinct)):
        row = numbers.index(None)
        raise InputError(
            f"{table.place(row, name)}: {cells[row]!r} is not a number, in a column of numbers. "
            f"{table.notation.remedy(cells[row])} If the column holds categories, set "
            f"text_columns = [{name!r}]."
        )
    return _as_column(_in_one_case(table, name, cells))


def _as_column(cells: list[str]) -> Any:
    return pd.array([cell or None for cell in cells], dtype="str")


def _has_codes(cells: list[str]) -> bool:
    return any(map(_CODE.fullmatch, set(cells)))


def _in_one_case(table: Table, name: str, cells: list[str]) -> list[str]:
    """Make one category of ``Male`` and ``male``. Short codes, such as ``Aa``, stay apart."""
    first: dict[str, str] = {}
    merged = [first.setdefault(cell.casefold(), cell) if len(cell) > 2 else cell for cell in cells]
    if respelled := sorted(set(cells) - set(merged)):
        table.notes.append(f"in {name!r}, {listing(respelled)} merged with another letter case")
    return merged


def extract_labels(table: Table, reading: LabelReading) -> None:
    """Leave one column of labels, whole numbers or text, and one row for each labelled sample."""
    with table.naming():
        name = reading.column or _label_column(table.frame.columns.tolist())
        cells = _in_one_case(table, name, known_cells(table, name))
        frame = pd.DataFrame({name: cells}, index=table.frame.index)
        table.notes.append(f"{len(frame):,} rows, labels from column {name!r}")
        frame = without_missing(table, frame, frame[name].to_numpy() != "", "a label")
        labels = frame[name].tolist()
        numbers = table.notation.each_number(labels)
        if all(n is not None and abs(n) < 2**53 and n % 1 == 0 for n in numbers) and not _has_codes(
            labels
        ):
            frame = pd.DataFrame({name: np.array(numbers, dtype=np.int64)}, index=frame.index)
        table.frame, notes = one_row_each(frame, reading)
        table.notes += notes


def without_missing(table: Table, frame: pd.DataFrame, known: Any, what: str) -> pd.DataFrame:
    """Keep the `known` rows, and note the samples that this leaves without a row."""
    if not known.any():
        raise InputError(f"no sample has {what}.")
    lost = frame.index[~known].difference(frame.index[known], sort=False)
    table.notes += left_out(f"for want of {what}", lost.tolist())
    return frame if known.all() else frame[known]


def _label_column(names: list[str]) -> str:
    likely = names if len(names) == 1 else [n for n in names if _LABEL_WORDS & set(words(n))]
    if len(likely) != 1:
        options = listing(map(repr, likely or names), limit=20)
        text = f"any of {options} may hold the labels."
        raise choose(text, "column", likely or names, "{} holds them")
    return likely[0]
