"""The text formats of the public repositories: GCT and GEO's series matrix."""

import csv
from collections import defaultdict
from itertools import islice
from pathlib import Path

import pandas as pd

from omiparity.core.errors import InputError
from omiparity.datasets.formats.delimited import read_delimited
from omiparity.datasets.formats.lines import lines_of
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import Table, from_frame

_TABLE_START = "!series_matrix_table_begin"


def read_text(path: Path, reading: Reading, *, numeric: bool) -> Table:
    """Read GCT or a series matrix if the first line says so, and otherwise delimited text."""
    with lines_of(path, reading) as lines:
        first = next(lines, (0, ""))[1]
    if first.strip() in ("#1.2", "#1.3") and numeric:
        return _read_gct(path, reading)
    if first.startswith(("!Series_", "!Sample_", _TABLE_START)):
        return _read_series(path, reading) if numeric else _read_characteristics(path, reading)
    return read_delimited(path, reading, numeric=numeric)


def _read_gct(path: Path, reading: Reading) -> Table:
    with lines_of(path, reading) as lines:
        sizes = next(islice(lines, 1, None), (0, ""))[1].split()
        if len(sizes) not in (2, 4) or not all(size.isdigit() for size in sizes):
            raise InputError("line 2 of a GCT file must give the numbers of rows and columns.")
        n_rows, n_columns, n_beside, n_above = map(int, [*sizes, "1", "0"][:4])
        above = [line.partition("\t")[0].strip('" ') for _, line in islice(lines, 1, 1 + n_above)]
    fixed = {
        "sep": "\t",
        "skip": 2,
        "header": True,
        "id_column": reading.id_column or 1,
        "drop_columns": (*range(2, 2 + n_beside), *reading.drop_columns),
        "drop_rows": (*above, *reading.drop_rows),
    }
    table = read_delimited(path, reading.model_copy(update=fixed), numeric=True)
    found = table.frame.shape
    if found != (n_rows, n_columns) and not (reading.drop_rows or reading.drop_columns):
        raise InputError(
            f"line 2 promises {n_rows:,} rows and {n_columns:,} samples, but the file has "
            f"{found[0]:,} and {found[1]:,}. Is it cut short?"
        )
    table.notes, table.samples = ["GCT"], "columns"
    return table


def _sample_lines(path: Path, reading: Reading) -> tuple[list[list[str]], int]:
    """The ``!Sample_`` lines of a series matrix, and the line after which its table starts."""
    found: list[list[str]] = []
    with lines_of(path, reading) as lines:
        for number, line in lines:
            if line.startswith(_TABLE_START):
                return found, number
            if line.startswith("!Sample_"):
                found.append(next(csv.reader([line], delimiter="\t")))
    raise InputError(f"it starts like a GEO series matrix, but has no line {_TABLE_START}.")


def _read_series(path: Path, reading: Reading) -> Table:
    _, start = _sample_lines(path, reading)
    fixed = {"sep": "\t", "skip": start, "header": True, "id_column": 1}
    table = read_delimited(path, reading.model_copy(update=fixed), numeric=True)
    table.notes, table.samples = ["GEO series matrix"], "columns"
    return table


def _read_characteristics(path: Path, reading: Reading) -> Table:
    lines, _ = _sample_lines(path, reading)
    ids = next((cells for name, *cells in lines if name == "!Sample_geo_accession"), [])
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for name, *cells in lines:
        if name.startswith("!Sample_characteristics"):
            # GEO closes up a sample's gaps, so one line may hold several characteristics.
            for sample, cell in zip(ids, cells, strict=False):
                key, colon, value = cell.partition(":")
                if cell:
                    held = columns[key.strip() if colon else "characteristics"]
                    value = value.strip() if colon else cell
                    held[sample] = f"{held[sample]}; {value}" if sample in held else value
    if not columns:
        raise InputError("this series matrix gives no characteristics of its samples.")
    table = from_frame(pd.DataFrame(columns).reindex(ids), reading, numeric=False)
    table.notes.insert(0, "sample characteristics of a GEO series matrix")
    return table
