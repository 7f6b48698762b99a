"""Joins tables by identifier, and accounts for every sample."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from omiparity.core.errors import InputError, listing
from omiparity.datasets.cells import as_text
from omiparity.datasets.errors import Part, Question, ReadError, naming
from omiparity.datasets.identifiers import is_named, left_out, one_row_each, undo_r_spelling
from omiparity.datasets.settings import Reading

Name = TypeVar("Name", str, Part)


def match_identifiers(
    tables: Mapping[str, Any], *, tissue: Any = "tumour"
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Spell each sample alike in all tables, and keep the rows of the first table's samples.

    Parameters
    ----------
    tables : mapping of str to DataFrame or Series
        Indexed by identifier, under the names that messages should use. The first is the one
        that the others describe, such as cluster labels or a matrix.
    tissue : {"tumour", "normal", "all"} or list of int
        Which TCGA samples to keep.

    Returns
    -------
    tables : dict
        The first table whole, and of each other one the rows that it shares, in its order.
    notes : tuple of str
        How many samples of each table were used, and which were left out.

    Raises
    ------
    InputError
        If a table has no identifiers, or shares none with the first.
    """
    reading = Reading.of({"tissue": tissue})
    frames, notes = {}, []
    for name, table in tables.items():
        frame = pd.DataFrame(table)
        if is_named(frame.index):
            with naming(name):
                spelled = frame.set_axis([as_text(one) for one in frame.index])
                frame, said = one_row_each(spelled, reading, about_patients="event" in frame)
            notes += [f"{name}: {'; '.join(said)}."] * bool(said)
        frames[name] = frame
    matched, said = align(frames, list(frames)[:1])
    return {
        name: frame.iloc[:, 0].rename(tables[name].name) if tables[name].ndim == 1 else frame
        for name, frame in matched.items()
    }, (*notes, *said)


def align(
    frames: Mapping[Name, pd.DataFrame], views: Sequence[Name], *, shared: bool = False
) -> tuple[dict[Name, pd.DataFrame], list[str]]:
    """Keep the samples that any of the `views` holds, or if `shared`, that all of them hold."""
    for name, frame in frames.items():
        if len(frames) > 1 and not is_named(frame.index):
            text = (
                f"{name} has no identifiers, only row numbers, and tables are never joined by "
                "position. Set id_column to the column that identifies its samples."
            )
            raise ReadError(Question(text, part=name if isinstance(name, Part) else None))
    ids = {name: [str(one) for one in frame.index] for name, frame in frames.items()}
    restored = undo_r_spelling(list(ids.values()))
    ids = {name: [restored.get(one, one) for one in held] for name, held in ids.items()}
    notes = [f"{len(restored):,} identifiers matched through R's spelling."] * bool(restored)
    in_any = dict.fromkeys(one for name in views for one in ids[name])
    in_all = set.intersection(*(set(ids[name]) for name in views))
    if not in_all:
        raise _nothing_shared({name: ids[name] for name in views})
    samples = [one for one in in_any if one in in_all or not shared]
    lead = "any view" if len(views) > 1 else views[0]
    aligned = {}
    for name, frame in frames.items():
        rows = {one: row for row, one in enumerate(ids[name])}
        used = ids[name] if name in views and not shared else [s for s in samples if s in rows]
        if not used:
            raise _nothing_shared({views[0]: ids[views[0]], name: ids[name]})
        if used != ids[name]:
            frame = frame.take([rows[one] for one in used])
        aligned[name] = frame.set_axis(pd.Index(used, dtype="str", name="id"))
        kept = set(used)
        reason = "as not in every view" if shared else f"as not in {lead}"
        said = [f"{len(used):,} of {len(rows):,} samples used"]
        said += left_out(reason, [one for one in rows if one not in kept])
        if lacking := [one for one in samples if one not in rows]:
            said.append(f"it lacks {len(lacking):,} ({listing(lacking, limit=50)})")
        notes.append(f"{name}: {'; '.join(said)}.")
    if len(views) > 1:
        notes.append(f"{len(in_all):,} samples are in every view.")
    return aligned, notes


def _nothing_shared(ids: Mapping[Name, Sequence[str]]) -> InputError:
    shown = "; ".join(f"{name} has {listing(map(repr, held), 3)}" for name, held in ids.items())
    return InputError(
        f"No sample is in all of these tables: {shown}. Identifiers must agree in case and in "
        "leading zeros. Set id_column if another column holds them, or samples if a matrix is "
        "the other way round."
    )
