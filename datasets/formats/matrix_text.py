"""Streams the body of a matrix in blocks of lines, which are parsed on several cores.

A block that is a plain grid never becomes Python strings. Any other is read row by row, and that
reading alone decides what is skipped and what is an error.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from io import StringIO
from itertools import chain
from typing import IO

import numpy as np

from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import Notation
from omiparity.datasets.formats.lines import LONGEST_LINE, Lines, lines_in, row_of
from omiparity.datasets.formats.tokenizer import split_grid
from omiparity.datasets.layout import Layout, Row
from omiparity.datasets.table import Body, numeric_body

_BLOCK_CHARACTERS = 1_000_000
# One thread decodes the text, and cannot feed more parsers than this.
_MOST_PARSERS = 4

# Each block, with its rows if it is plain.
_Parsed = Generator[tuple[str, Body | None], None, None]


def read_blocks(
    seen: str,
    text: IO[str],
    first: int,
    n_expected: int,
    sep: str,
    layout: Layout,
    notation: Notation,
) -> Body:
    """Read what was `seen` of `text`, which starts on line `first`, and then the rest."""
    rest = iter(lambda: text.read(_BLOCK_CHARACTERS) + text.readline(LONGEST_LINE), "")
    parsed = _ahead(lambda block: _plain(block, sep, layout, notation), chain([seen], rest))
    # Left to the garbage collector after an error, the wait for its threads can deadlock.
    with closing(parsed):
        return _joined(parsed, first, n_expected, sep, layout, notation)


def _joined(
    blocks: _Parsed, first: int, n_expected: int, sep: str, layout: Layout, notation: Notation
) -> Body:
    width = len(layout.columns.kept)
    # Room that is never written costs nothing, whereas room that is added is first zeroed.
    ids, lines, values = whole = Body([], [], np.empty((n_expected + n_expected // 2, width)))
    for block, body in blocks:
        rows, end = ([], first + len(body.ids)) if body else _rows(block, first, blocks, sep)
        require_values_fit((len(ids) + end - first) * width)
        body = body or numeric_body(rows, layout, notation)
        ids += body.ids
        lines += body.lines or range(first, first + len(body.ids))
        first = end
        if len(ids) > len(values):
            # Growing in place lets the system move pages, so that the matrix is not held twice.
            values.resize((len(ids) + len(ids) // 8, width), refcheck=False)
        values[len(ids) - len(body.ids) : len(ids)] = body.values
    values.resize((len(ids), width), refcheck=False)
    return whole


def _ahead(parse: Callable[[str], Body | None], blocks: Iterable[str]) -> _Parsed:
    """Parse in order, holding only a few blocks at a time."""
    n_parsers = min(os.cpu_count() or 1, _MOST_PARSERS)
    pending: deque[tuple[str, Future[Body | None]]] = deque()
    with ThreadPoolExecutor(n_parsers) as parsers:
        for block in blocks:
            pending.append((block, parsers.submit(parse, block)))
            if len(pending) > n_parsers + 1:
                oldest, parsing = pending.popleft()
                yield oldest, parsing.result()
        yield from ((block, parsing.result()) for block, parsing in pending)


def _plain(block: str, sep: str, layout: Layout, notation: Notation) -> Body | None:
    if len(block) >= LONGEST_LINE or "\0" in block:
        return None
    if (grid := split_grid(block, sep, len(layout.names))) is None:
        return None
    at = layout.columns.identifier
    ids = list(map(str.strip, grid.columns([at or 0]).texts().to_pylist()))
    if not layout.are_plain(ids):
        return None
    values = notation.numbers(grid.columns(layout.columns.kept))
    return None if values is None else Body(ids, [], values.reshape(len(ids), -1))


def _rows(block: str, first: int, later: _Parsed, sep: str) -> tuple[list[Row], int]:
    """The rows of a block, and the next line. An open quotation draws on the `later` blocks."""
    pending = deque(lines_in(StringIO(block), first))
    first += len(pending)

    def following() -> Lines:
        nonlocal first
        while True:
            if not pending:
                pending.extend(lines_in(StringIO(next(later, ("", None))[0]), first))
                first += len(pending)
            if not pending:
                return
            yield pending.popleft()

    rows = []
    while pending:
        rows.append(row_of(*pending.popleft(), following(), sep))
    return rows, first
