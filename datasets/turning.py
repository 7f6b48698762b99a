"""Tables of patients that have a column for each patient, as Firehose's do."""

from collections.abc import Sequence
from itertools import zip_longest

from omiparity.datasets.identifiers import is_barcode
from omiparity.datasets.names import Name, endpoint_of
from omiparity.datasets.settings import Reading

NOTE = "samples in columns"
_EXAMINED = 20
_VARIABLES = (Name.VARIABLE, Name.LABEL, Name.TO_DEATH, Name.TO_FOLLOW_UP, Name.VITAL_STATUS)


def has_samples_in_columns(rows: Sequence[Sequence[str]], reading: Reading) -> bool:
    """Judge by the setting, or else by the first `rows`, which start with the header."""
    if reading.samples or reading.id_column is not None or len(rows) < 2:
        return reading.samples == "columns"
    header, *body = (row[:_EXAMINED] for row in _with_corner(rows))
    if any(map(_are_barcodes, zip_longest(*body[:_EXAMINED], fillvalue=""))):
        return False
    if any(_are_barcodes(row[1:]) for row in (header, *body)):
        return True
    if len(header) < 3 or any(map(_is_variable, header[1:])):
        return False
    # Samples may be called "group 1" and "group 2", but then they are all alike.
    found = {row[0].strip("0123456789") for row in body[:_EXAMINED] if _is_variable(row[0])}
    return len(found) >= min(2, len(body))


def _with_corner(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """R leaves the first field out of its header."""
    is_short = len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1
    return [["", *rows[0]], *rows[1:]] if is_short else rows


def _are_barcodes(cells: Sequence[str]) -> bool:
    return "tcga" in "".join(cells).lower() and 2 * sum(map(is_barcode, cells)) > len(cells)


def _is_variable(name: str) -> bool:
    endpoint, rest = endpoint_of(name)
    if Name.TIME.fits(rest) or Name.STATUS.fits(rest) or (endpoint and not rest):
        return True
    return not any(map(str.isdigit, name)) and any(rule.fits(name) for rule in _VARIABLES)


def turned(rows: Sequence[Sequence[str]], reading: Reading) -> tuple[list[list[str]], Reading]:
    """The columns as rows, and the settings with which to read those."""
    header, *body = _with_corner(rows)
    identifier = reading.id_column
    if identifier is None:
        rows_of_ids = (at for at, row in enumerate([header, *body], 1) if _are_barcodes(row[1:]))
        identifier = next(rows_of_ids, 1)
    columns = [list(cells) for cells in zip_longest(header, *body, fillvalue="")]
    fixed = {"samples": "rows", "id_column": identifier, "header": True, "skip": 0}
    return columns, reading.model_copy(update=fixed)
