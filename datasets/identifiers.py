"""One identifier for each sample: TCGA barcodes, R's spelling of names, and repeated rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.errors import InputError, listing
from omiparity.datasets.errors import Answer, ask
from omiparity.datasets.settings import Reading

ROW_NUMBER = "row number"
_BARCODE = re.compile(
    r"TCGA[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?:[-._](\d\d)[A-Z]?(?:[-._][A-Z0-9]+)*)?", re.I
)
# The sample types of a barcode's fourth field. 40 is a recurrent blood cancer.
_TISSUES = {"tumour": frozenset([*range(1, 10), 40]), "normal": frozenset(range(10, 20))}


def is_named(axis: "pd.Index[Any]") -> bool:
    """False for an axis that only numbers its positions."""
    if axis.name is not None or axis.dtype.kind not in "iu":
        return axis.name != ROW_NUMBER
    return not any(axis.equals(pd.RangeIndex(start, start + len(axis))) for start in (0, 1))


def is_barcode(identifier: str) -> bool:
    return _BARCODE.fullmatch(identifier) is not None


def patient_of(identifier: str) -> str:
    """The patient of a TCGA barcode, in TCGA's spelling. Other identifiers are unchanged."""
    barcode = _BARCODE.fullmatch(identifier)
    return f"TCGA-{barcode[1]}-{barcode[2]}".upper() if barcode else identifier


def as_r_spells(identifier: str) -> str:
    """What R's ``make.names`` does to a column name."""
    if identifier.isalnum() and identifier[0].isalpha():
        return identifier
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", identifier) else "X"
    return prefix + re.sub(r"[^\w.]", ".", identifier)


def match_keys(identifiers: Iterable[Any]) -> set[str]:
    """Keys that are equal for identifiers which may be the same sample."""
    return {as_r_spells(patient_of(str(identifier))) for identifier in identifiers}


def undo_r_spelling(tables: Sequence[Sequence[str]]) -> dict[str, str]:
    """Map each identifier that R respelled to its original, where one table has that original."""
    held = [set(ids) for ids in tables]
    originals = defaultdict(list)
    for identifier in sorted(set().union(*held)):
        if (respelled := as_r_spells(identifier)) != identifier:
            originals[respelled].append(identifier)
    restored = {}
    for respelled, candidates in originals.items():
        holders = [ids for ids in held if respelled in ids]
        if not holders or any(ids.intersection(candidates) for ids in holders):
            continue
        if len(candidates) > 1:
            raise InputError(
                f"{respelled!r} is R's spelling of each of {listing(map(repr, candidates))}. "
                "Write the table again from R with check.names = FALSE."
            )
        restored[respelled] = candidates[0]
    return restored


def one_row_each(
    frame: pd.DataFrame, reading: Reading, *, about_patients: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Keep the wanted tissue, shorten barcodes to patients and merge repeats. Also give notes.

    What is `about_patients`, such as survival, holds whichever tissue a row names.
    """
    if not is_named(frame.index):
        return frame, []
    notes: list[str] = []
    written = frame.index.tolist()
    if "" in written:
        at = written.index("")
        after = f", after {written[at - 1]!r}," if at else ""
        raise InputError(
            f"sample {at + 1}{after} has no identifier. Name it, or set id_column to the column "
            "that identifies the samples."
        )
    if frame.index.is_unique and not any(map(_BARCODE.fullmatch, written)):
        return frame.set_axis(pd.Index(frame.index, dtype="str", name="id")), notes
    if reading.tissue == "all":
        ids = [re.sub("[._]", "-", one).upper() if is_barcode(one) else one for one in written]
    else:
        ids = [patient_of(one) for one in written]
    rows = list(range(len(ids)))
    if reading.tissue != "all" and not about_patients:
        rows = _of_tissue(written, ids, reading, notes)
    if ids != written:
        notes.append("TCGA barcodes " + ("respelled" if reading.tissue == "all" else "as patients"))
    rows = _without_repeats(frame, rows, ids, reading, notes)
    if len(rows) < len(frame):
        frame = frame.take(rows)
    return frame.set_axis(pd.Index([ids[row] for row in rows], dtype="str", name="id")), notes


def left_out(reason: str, ids: Sequence[Any]) -> list[str]:
    """A note that names the samples which were left out, or no note if none were."""
    return [f"{len(ids):,} left out {reason} ({listing(ids, limit=50)})"] if len(ids) else []


def _of_tissue(written: list[str], ids: list[str], reading: Reading, notes: list[str]) -> list[int]:
    tissue = reading.tissue
    wanted = _TISSUES[tissue] if isinstance(tissue, str) else frozenset(tissue)
    barcodes = map(_BARCODE.fullmatch, written)
    types = {row: int(found[3]) for row, found in enumerate(barcodes) if found and found[3]}
    other = {row for row, kind in types.items() if kind not in wanted}
    if len(other) == len(written):
        found = listing(f"{kind:02}" for kind in sorted(set(types.values())))
        raise InputError(
            f"no barcode is of tissue {tissue!r}: the sample types are {found}. "
            "Set tissue to 'tumour', 'normal', 'all' or a list of sample types."
        )
    lowest: dict[str, int] = {}
    for row, kind in types.items():
        if row not in other:
            lowest[ids[row]] = min(kind, lowest.get(ids[row], kind))
    later = {row for row, kind in types.items() if row not in other and kind > lowest[ids[row]]}
    notes += left_out("as other tissue", [written[row] for row in sorted(other)])
    notes += left_out(
        "for the patient's sample of a lower type", [written[row] for row in sorted(later)]
    )
    return [row for row in range(len(written)) if row not in other and row not in later]


def _without_repeats(
    frame: pd.DataFrame, rows: list[int], ids: list[str], reading: Reading, notes: list[str]
) -> list[int]:
    groups = defaultdict(list)
    for row in rows:
        groups[ids[row]].append(row)
    repeated = {name: group for name, group in groups.items() if len(group) > 1}
    if not repeated:
        return rows
    values = frame.to_numpy()
    conflicts = {}
    for name, group in repeated.items():
        absent = pd.isna(values[group])
        present = np.where(absent, 0, values[group])
        differs = ((present != present[0]) | (absent != absent[0])).any(axis=0)
        if differs.any():
            conflicts[name] = frame.columns[differs]
    if conflicts and reading.repeats == "error":
        name, columns = next(iter(conflicts.items()))
        spellings = listing(dict.fromkeys(frame.index[repeated[name]]))
        raise ask(
            f"repeated samples disagree: {listing(conflicts)}. The entries for {spellings} differ "
            f"in {listing(map(repr, columns), limit=3)}.",
            Answer("the first entry of each is to be kept", {"repeats": "first"}),
            Answer("they are to be left out", {"repeats": "drop"}),
        )
    if n_merged := sum(len(group) - 1 for name, group in repeated.items() if name not in conflicts):
        notes.append(f"{n_merged:,} repeats that agree merged")
    if reading.repeats == "drop":
        notes += left_out("for repeats that disagree", list(conflicts))
        return [group[0] for name, group in groups.items() if name not in conflicts]
    if conflicts:
        notes.append(f"first kept of repeats that disagree ({listing(conflicts, limit=50)})")
    return [group[0] for group in groups.values()]
