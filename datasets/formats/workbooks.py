"""Spreadsheets."""

from pathlib import Path
from typing import Any

from omiparity.core.errors import listing, unknown_name
from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import as_text, find_notation
from omiparity.datasets.errors import choose
from omiparity.datasets.formats.objects import library
from omiparity.datasets.layout import Row, find_layout
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import (
    HEAD_ROWS,
    TEXT_COPIES,
    Table,
    from_rows,
    matrix_table,
    numeric_body,
)

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(path: Path, reading: Reading) -> tuple[str, list[list[Any]]]:
    """The name and the typed cells of the sheet that is set, or of the only one with a table."""
    with library("python_calamine", "excel").CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        wanted = reading.sheet
        if isinstance(wanted, int):
            wanted = names[wanted - 1] if 1 <= wanted <= len(names) else str(wanted)
        if wanted is not None and wanted not in names:
            raise unknown_name("sheet", wanted, names)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([wanted] if wanted else names)
        ]
        sheets = [sheet for sheet in sheets if sheet.height]
        sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
        if len(sheets) != 1:
            held = listing((repr(sheet.name) for sheet in sheets), limit=20)
            text = f"it has the sheets {held}." if held else "it is empty."
            raise choose(text, "sheet", [sheet.name for sheet in sheets], "{} holds the table")
        (sheet,) = sheets
        require_values_fit((sheet.total_height + 1) * (sheet.total_width + 1), TEXT_COPIES)
        return sheet.name, sheet.to_python(skip_empty_area=False)


def read_workbook(path: Path, reading: Reading, *, numeric: bool) -> Table:
    name, grid = read_sheet(path, reading)
    numbered = list(enumerate(grid, start=1))
    # Numbers that were typed as text follow the writer's habits, as those of a text file do.
    texts = (
        (line, as_text(cell))
        for line, cells in numbered
        for cell in cells[1:]
        if not isinstance(cell, float) or cell.is_integer()
    )
    notation = find_notation(texts, "\t", reading)
    rows = [Row(line, list(map(notation.text, cells))) for line, cells in numbered]
    if numeric:
        layout = find_layout(rows[: (reading.skip or 0) + HEAD_ROWS], reading, numeric=True)
        table = matrix_table(numeric_body(rows, layout, notation), layout, notation)
    else:
        table = from_rows(rows, reading, "\t", notation)
    table.notes.insert(0, f"sheet {name!r}")
    return table
