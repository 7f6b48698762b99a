"""Clinical variables and labels: columns that may hold numbers or text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.errors import InputError, listing, unknown_name
from omiparity.datasets.cells import words
from omiparity.datasets.identifiers import left_out, one_row_each
from omiparity.datasets.settings import ClinicalReading, LabelReading
from omiparity.datasets.table import Table, naming

# How TCGA, the GDC and cBioPortal say that a value is not known.
_NOT_KNOWN = re.compile(
    r"\[(not [a-z ]+|unknown|discrepancy|pending|completed)\]|'?--|not (reported|available)", re.I
)
_LABEL_WORDS = frozenset(
    ["cluster", "clusters", "label", "labels", "class", "classes", "subtype", "group"]
)
_MOSTLY = 0.8
_FEWEST_MEASUREMENTS = 5


def known_cells(table: Table, column: str) -> list[str]:
    """A column as text, with an empty string for each way to write a missing value."""
    if column not in table.frame.columns:
        raise unknown_name("column", column, table.frame.columns)
    missing = table.notation.missing
    return [
        "" if cell in missing or _NOT_KNOWN.fullmatch(cell) else cell
        for cell in table.cells(column)
    ]


def settle_clinical(table: Table, reading: ClinicalReading) -> None:
    """Type each column, and leave one row for each sample."""
    with naming(table.origin):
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
    text = pd.array([cell or None for cell in cells], dtype="str")
    if is_text or isinstance(table.frame[name].dtype, pd.CategoricalDtype):
        return text
    numbers = [table.notation.number(cell) for cell in cells]
    if None not in numbers:
        is_code = any(re.fullmatch(r"0\d+", cell) for cell in cells)
        return text if is_code else np.array(numbers, dtype=np.float64)
    # A measurement with a stray word would otherwise be tested as so many categories.
    distinct = {cell: number for cell, number in zip(cells, numbers, strict=True) if cell}
    numeric = [cell for cell in distinct if re.fullmatch(r"[-+−]?[\d.,]*\d", cell)]
    is_measured = len(numeric) >= max(_FEWEST_MEASUREMENTS, _MOSTLY * len(distinct))
    if is_measured and any(distinct[cell] is not None for cell in numeric):
        row = numbers.index(None)
        raise InputError(
            f"{table.place(row, name)}: {cells[row]!r} is not a number, unlike most of the "
            f"column. {table.notation.remedy(cells[row])} If the column holds categories, set "
            f"text_columns = [{name!r}]."
        )
    return text


def settle_labels(table: Table, reading: LabelReading) -> None:
    """Leave one column of labels, whole numbers or text, and one row for each labelled sample."""
    with naming(table.origin):
        name = reading.column or _label_column(table.frame.columns.tolist())
        cells = known_cells(table, name)
        frame = pd.DataFrame({name: cells}, index=table.frame.index)
        table.notes.append(f"{len(frame):,} rows, labels from column {name!r}")
        frame = without_missing(table, frame, frame[name].to_numpy() != "", "a label")
        if frame[name].str.fullmatch(r"-?(0|[1-9]\d{0,17})([.,]0+)?").all():
            frame = frame.assign(**{name: frame[name].str.replace(r"[.,]0+", "", regex=True)})
            frame = frame.astype(np.int64)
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
        raise InputError(f"any of {options} may hold the labels. Set column.")
    return likely[0]
