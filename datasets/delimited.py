"""Reads delimited text. A matrix is streamed, and its numbers are parsed on several cores."""

import bz2
import csv
import gzip
import lzma
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import IO, Any, NamedTuple

import numpy as np

from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError
from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import Notation, looks_numeric
from omiparity.datasets.layout import COMMENT_MARKS, Layout, Row, find_layout
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import (
    HEAD_ROWS,
    TEXT_COPIES,
    Table,
    from_rows,
    laid_out,
    notation_of,
    numbers_in,
    selected,
)

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LONGEST_LINE = 100_000_000
_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_HEAD_CHARACTERS = 500_000
_FEWEST_HEAD_ROWS = 6
_BLOCK_CHARACTERS = 500_000
# One thread splits the lines, and cannot feed more parsers than this.
_MOST_PARSERS = 3

Lines = Iterator[tuple[int, str]]


@contextmanager
def lines_of(path: Path, reading: Reading) -> Iterator[Lines]:
    """The lines of a file, each with its number."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=reading.encoding) as text:
            yield _checked(enumerate(iter(partial(text.readline, LONGEST_LINE), ""), start=1))
    except UnicodeError as error:
        raise _wrong_encoding(f"it is not {reading.encoding.removesuffix('-sig')} text") from error
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"it cannot be read: {error}.") from None


def _checked(lines: Lines) -> Lines:
    for number, line in lines:
        if len(line) >= LONGEST_LINE:
            raise InputError(f"line {number} is past the limit of {LONGEST_LINE:,} characters.")
        if "\0" in line:
            raise _wrong_encoding(f"line {number} holds a NUL character")
        yield number, line


def _wrong_encoding(cause: str) -> InputError:
    return InputError(
        f"{cause}. Set encoding: Excel on Windows writes CSV as 'cp1252' in western Europe and "
        "the Americas, and Unicode text as 'utf-16'. A file that is compressed, or is not text, "
        "needs its usual extension."
    )


def read_delimited(path: Path, reading: Reading, *, numeric: bool) -> Table:
    with lines_of(path, reading) as lines:
        lines = islice(lines, reading.skip, None)
        head = _head(lines)
        sep = reading.sep or _separator([line for _, line in head])
        everything = chain(head, lines)
        if numeric:
            rows = list(_rows(iter(head), sep))
            layout = find_layout(rows, reading, numeric=True)
            _refuse_if_too_large(path, head, layout)
            table = _matrix(everything, sep, layout, notation_of(rows, layout, sep, reading))
        else:
            rows = list(_limited(_rows(everything, sep)))
            layout = find_layout(rows, reading, numeric=False)
            notation = notation_of(rows, layout, sep, reading)
            table = from_rows(rows, layout, notation, numeric=False)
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


def _row(number: int, line: str, following: Lines, sep: str) -> Row:
    if sep == " ":
        line = line.strip()
    if '"' not in line:
        cells = line.split(None if sep == " " else sep)
    elif line.startswith(COMMENT_MARKS):
        cells = next(csv.reader([line], delimiter=sep))
    else:
        # A quoted field may go on in the following lines.
        source = chain([line], (text for _, text in following))
        try:
            cells = next(csv.reader(source, delimiter=sep, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise InputError(
                f"line {number} has a quotation mark that does not enclose a field: {error}."
            ) from None
    return Row(number, [cell.strip() for cell in cells])


def _rows(lines: Lines, sep: str) -> Iterator[Row]:
    return (_row(number, line, lines, sep) for number, line in lines)


def _limited(rows: Iterable[Row]) -> Iterator[Row]:
    n_cells = 0
    for row in rows:
        n_cells += len(row.cells)
        require_values_fit(n_cells, TEXT_COPIES)
        yield row


def _refuse_if_too_large(path: Path, head: list[tuple[int, str]], layout: Layout) -> None:
    """Estimate from the file's size. A compressed file is also counted as it is read."""
    longest = max(len(line) for _, line in head)
    require_values_fit(path.stat().st_size // longest * len(layout.columns.kept))


class _Record(NamedTuple):
    line: int
    identifier: str
    cells: str
    sep: str


def _matrix(lines: Lines, sep: str, layout: Layout, notation: Notation) -> Table:
    ids: list[str] = []
    numbers: list[int] = []
    width = len(layout.columns.kept)
    values = np.empty((0, width))
    for block, parsed in _parsed_ahead(_blocks(_records(lines, sep, layout)), layout, notation):
        ids += [record.identifier for record in block]
        numbers += [record.line for record in block]
        if len(ids) > len(values):
            # Growing in place lets the system move pages, so that the matrix is not held twice.
            values.resize((len(ids) + len(ids) // 4, width), refcheck=False)
        values[len(ids) - len(block) : len(ids)] = parsed
    values.resize((len(ids), width), refcheck=False)
    return laid_out(values, ids, numbers, layout, notation)


def _parsed_ahead(
    blocks: Iterable[list[_Record]], layout: Layout, notation: Notation
) -> Iterator[tuple[list[_Record], Floats]]:
    """Each block with its numbers, in order. Only a few blocks are held at a time."""
    n_rows, n_parsers = 0, min(os.cpu_count() or 1, _MOST_PARSERS)
    pending: deque[tuple[list[_Record], Future[Floats]]] = deque()
    with ThreadPoolExecutor(n_parsers) as parsers:
        for block in blocks:
            n_rows += len(block)
            require_values_fit(n_rows * len(layout.columns.kept))
            pending.append((block, parsers.submit(_parsed, block, layout, notation)))
            if len(pending) > 2 * n_parsers:
                oldest, parsing = pending.popleft()
                yield oldest, parsing.result()
        yield from ((block, parsing.result()) for block, parsing in pending)


def _records(lines: Lines, sep: str, layout: Layout) -> Iterator[_Record]:
    """The rows of data. Those that need no care are not split into cells."""
    kept, at = layout.columns.kept, layout.columns.identifier
    is_simple = kept == list(range(kept[0], len(layout.names))) and not layout.blank
    is_simple &= at is None or at < kept[0]
    mark = re.escape(sep)
    leading = re.compile(f'("[^"]*"|[^"{mark}]*){mark}' * kept[0] if is_simple else "(?!)")
    for number, line in lines:
        start = leading.match(line) if number >= layout.first_line else None
        if start:
            rest = line[start.end() :].removesuffix("\n")
            first = rest.partition(sep)[0] if at is None else start[at + 1]
            first = first.strip().strip('"').strip()
            is_aligned = sep == " " and ("  " in line or line[0] == " " or rest.endswith(" "))
            is_whole = '"' not in rest and not is_aligned and rest.count(sep) == len(kept) - 1
            if is_whole and layout.is_plain(first):
                yield _Record(number, "" if at is None else first, rest, sep)
                continue
        row = _row(number, line, lines, sep)
        if layout.holds_data(row):
            identifier, *cells = selected(row, layout).cells
            yield _Record(number, identifier, "\0".join(cells), "\0")


def _blocks(records: Iterable[_Record]) -> Iterator[list[_Record]]:
    block, size = [], 0
    for record in records:
        block.append(record)
        size += len(record.cells) + 1
        if size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _parsed(block: list[_Record], layout: Layout, notation: Notation) -> Floats:
    shape = len(block), len(layout.columns.kept)
    lines = [record.cells.replace(record.sep, "\n") for record in block]
    values = notation.numbers("\n".join([*lines, ""]))
    if values is not None and values.size == shape[0] * shape[1]:
        return values.reshape(shape)
    rows = (
        Row(line, [identifier, *(cell.strip() for cell in cells.split(sep))])
        for line, identifier, cells, sep in block
    )
    return np.array([numbers_in(row, layout, notation) for row in rows])
