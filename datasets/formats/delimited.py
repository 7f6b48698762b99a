"""Reads delimited text. Its first lines settle the separator, the layout and the notation."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import looks_numeric
from omiparity.datasets.formats.lines import Lines, lines_in, opened, row_of
from omiparity.datasets.formats.matrix_text import read_blocks
from omiparity.datasets.layout import COMMENT_MARKS, Row, find_layout
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import HEAD_ROWS, TEXT_COPIES, Table, body_of, laid_out, notation_of

_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_HEAD_CHARACTERS = 500_000
_FEWEST_HEAD_ROWS = 6


def read_delimited(path: Path, reading: Reading, *, numeric: bool) -> Table:
    with opened(path, reading) as text:
        lines = islice(lines_in(text), reading.skip, None)
        head = _head(lines)
        sep = reading.sep or _separator([line for _, line in head])
        rows = list(_limited(_rows(iter(head) if numeric else chain(head, lines), sep)))
        layout = find_layout(rows, reading, numeric=numeric)
        notation = notation_of(rows, layout, sep, reading)
        if numeric:
            # An estimate from the file's size. A compressed file is also counted as it is read.
            n_expected = path.stat().st_size // max(len(line) for _, line in head)
            require_values_fit(n_expected * len(layout.columns.kept))
            first = next(row.line for row in rows if row.line >= layout.first_line)
            seen = "".join(line for number, line in head if number >= first)
            body = read_blocks(seen, text, first, n_expected, sep, layout, notation)
        else:
            body = body_of(rows, layout, notation, numeric=False)
    table = laid_out(body, layout, notation)
    table.notes.insert(0, f"{_SEPARATORS.get(sep, repr(sep))}-separated")
    return table


def _head(lines: Lines) -> list[tuple[int, str]]:
    head, n_rows, size = [], 0, 0
    for number, line in lines:
        head.append((number, line))
        if not line.startswith(COMMENT_MARKS) and line.strip(",; \t\n"):
            n_rows, size = n_rows + 1, size + len(line)
        if n_rows >= HEAD_ROWS or (size > _HEAD_CHARACTERS and n_rows >= _FEWEST_HEAD_ROWS):
            break
    return head


def _separator(lines: list[str]) -> str:
    """The separator that splits the later lines, and of several, the one that leaves numbers."""
    text = "".join(line for line in lines if not line.startswith(COMMENT_MARKS))
    if '"' in text:
        text = re.sub(r'(?<![^\s,;|])(?:"[^"]*")+', "quoted", text)
    lines = [line[:2000] for line in text.split("\n") if line.strip()]
    later = lines[len(lines) // 2 :]
    splitting = [sep for sep in _SEPARATORS if later and mode(sep in line for line in later)]
    if len(splitting) < 2 or splitting[0] == "\t":
        return splitting[0] if splitting else ","

    def merit(sep: str) -> tuple[int, float]:
        cells = [cell.strip() for line in later for cell in line.split(sep)]
        # A header is split by the separator, and seldom by a character inside the values.
        unsplit = sum(sep not in line for line in lines)
        return -unsplit, sum(map(looks_numeric, cells)) / len(cells)

    return max((sep for sep in splitting if sep != " "), key=merit)


def _rows(lines: Lines, sep: str) -> Iterator[Row]:
    return (row_of(number, line, lines, sep) for number, line in lines)


def _limited(rows: Iterable[Row]) -> Iterator[Row]:
    n_cells = 0
    for row in rows:
        n_cells += len(row.cells)
        require_values_fit(n_cells, TEXT_COPIES)
        yield row
