"""Which column holds the identifiers, and which hold data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from omiparity.core.errors import InputError, listing, unknown_name
from omiparity.datasets.cells import is_id_name, looks_numeric, words
from omiparity.datasets.errors import Answer, ask
from omiparity.datasets.identifiers import is_barcode
from omiparity.datasets.missing import is_missing
from omiparity.datasets.settings import Reading

# Gives the first cells of the column at a position.
Peek = Callable[[int], Sequence[str]]

_COUNTER_NAMES = frozenset(["", "unnamed 0", "x", "1", "index", "row", "no", "nr"])
# What cBioPortal, GISTIC, GCT, featureCounts and Cluster 3.0 put between identifiers and values.
_ANNOTATION = re.compile(
    r"(entrez|locus|gene|ensembl|transcript) ?(gene )?ids?( s)?|(gene |hugo )?(symbol|name)|entrez"
    r"|description|cytoband|chr|chrom|chromosome|start|end|strand|length|gweight|gene (bio)?type"
)
_SEARCHED = 200


@dataclass(frozen=True)
class Columns:
    """Positions, from 0, of the identifiers and of the data."""

    identifier: int | None
    kept: list[int]
    may_be_row_numbers: bool
    notes: list[str]


def choose_columns(
    names: Sequence[str], peek: Peek, reading: Reading, *, numeric: bool, indexed: bool = False
) -> Columns:
    """Give each column its role. `indexed` says that the identifiers are held elsewhere."""
    dropped = {position(names, column) for column in reading.drop_columns}
    kept = [j for j, name in enumerate(names) if j not in dropped and (name or any(peek(j)))]
    if not kept:
        raise InputError("there is no column of data.")
    if reading.id_column is False or (reading.id_column is None and indexed):
        identifier = None
    elif reading.id_column is not None:
        identifier = position(names, reading.id_column)
    else:
        identifier = _identifier(names, peek, kept, numeric)
    counted = kept[0] if not indexed and _is_counter(names[kept[0]], peek(kept[0])) else None
    unnamed_counter = counted if counted is not None and not names[counted] else None
    row_numbers = counted if identifier is not None else unnamed_counter
    kept = [j for j in kept if j not in (identifier, row_numbers)]
    annotations = _annotations(names, peek, kept) if numeric else []
    kept = kept[len(annotations) :]
    if not kept:
        raise InputError(
            f"there is no column of data beside {listing(map(repr, names))}. Set sep if the "
            "fields were not told apart, or id_column = false if there are no identifiers."
        )
    notes = [f"annotation columns set aside: {listing(annotations)}"] if annotations else []
    if identifier:
        notes.append(f"identifiers from column {names[identifier] or identifier + 1!r}")
    guessed = identifier is not None and identifier == counted and reading.id_column is None
    return Columns(identifier, kept, guessed, notes)


def position(names: Sequence[str], column: int | str) -> int:
    """The position, from 0, of a column that a setting gives by name or by number."""
    if isinstance(column, int):
        if not 1 <= column <= len(names):
            raise InputError(f"there is no column {column}: they run from 1 to {len(names)}.")
        return column - 1
    if column not in names:
        raise unknown_name("column", column, filter(None, names))
    if names.count(column) > 1:
        raise InputError(f"several columns are called {column!r}. Give the column's number.")
    return names.index(column)


def _annotations(names: Sequence[str], peek: Peek, kept: list[int]) -> list[str]:
    leading = list(takewhile(lambda j: _ANNOTATION.fullmatch(" ".join(words(names[j]))), kept))
    # "Length" and "start" may as well be measurements.
    is_sure = any(
        words(names[j]) not in (["length"], ["start"], ["end"]) or _is_text(peek(j))
        for j in leading
    )
    return [names[j] for j in leading if is_sure]


def _is_text(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(not looks_numeric(cell) for cell in present) > len(present)


def _is_counter(name: str, cells: Sequence[str]) -> bool:
    return " ".join(words(name)) in _COUNTER_NAMES and (
        all(re.fullmatch(r"0|[1-9]\d*", cell) for cell in cells) and len(set(cells)) == len(cells)
    )


def _identifier(names: Sequence[str], peek: Peek, kept: list[int], numeric: bool) -> int | None:
    def is_text(j: int) -> bool:
        return _is_text(peek(j))

    def is_varied(j: int) -> bool:
        return 2 * len(set(peek(j))) > len(peek(j))

    first, *others = kept
    name, cells = names[first], [cell for cell in peek(first) if not is_missing(cell)]
    searched = others[:_SEARCHED] + others[_SEARCHED:][-1:]
    named = [j for j in searched if is_id_name(names[j]) and is_varied(j)]
    named = [j for j in named if is_text(j) or not any("." in cell for cell in peek(j))]
    if not others:
        return first if is_id_name(name) or (numeric and is_text(first)) else None
    barcodes = [j for j in [first, *named] if is_barcode(peek(j)[0])]
    if barcodes and not numeric:
        # The longest tells a patient's samples apart.
        return max(barcodes, key=lambda j: len(peek(j)[0]))
    if _is_counter(name, cells):
        text = [j for j in others[:1] if is_text(j) and (numeric or is_barcode(peek(j)[0]))]
        # R calls a nameless first column X, but a measurement may be called so too.
        if named or text or name.lower() != "x":
            return [*named, *text, first][0]
    hints_at_ids = not name or bool({"id", "no", "nr", "number", "code"} & set(words(name)))
    if is_id_name(name) or (is_text(first) and (numeric or (hints_at_ids and is_varied(first)))):
        return first
    if named:
        return named[0]
    if is_text(first) or (name and hints_at_ids):
        return first
    if not all(cell.isdigit() for cell in cells) or not is_varied(first):
        return None
    if any(len(cell) > 1 and cell.startswith("0") for cell in cells):
        return first
    answers = [
        Answer("they identify the rows", {"id_column": first + 1}),
        Answer("they are data", {"id_column": False}),
    ]
    raise ask(
        f"the first column, {name!r}, holds whole numbers, which may be identifiers or data.",
        *(answers if len(set(cells)) == len(cells) else answers[::-1]),
    )
