"""Numeric matrices: which way round they are, and one row for each sample."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.errors import InputError, listing
from omiparity.datasets.errors import Answer, Problems, ask
from omiparity.datasets.identifiers import is_barcode, is_named, left_out, match_keys, one_row_each
from omiparity.datasets.names import Name, are_features
from omiparity.datasets.settings import Axis, MatrixReading
from omiparity.datasets.table import Table

# An axis, and the reason to believe that the samples are on it.
Orientation = tuple[Axis, str]
_AXES: tuple[Axis, Axis] = ("rows", "columns")
_ANSWERS = [Answer(f"the samples are in {axis}", {"samples": axis}) for axis in _AXES[::-1]]
_END = 250
# What HTSeq and STAR count beside the genes.
_UNASSIGNED = re.compile(
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def orient_matrices(
    views: Sequence[tuple[Table, MatrixReading]], known: Iterable[Any] = ()
) -> None:
    """Give each matrix one row for each sample. `known` are the samples of the other tables."""
    found = {at: way for at, view in enumerate(views) if (way := _evident(*view))}
    samples = match_keys(known)
    can_match = len(found) < len(views) and bool(samples or len(views) > 1)
    keys = [
        {axis: _keys(table, axis) if can_match else set() for axis in _AXES} for table, _ in views
    ]
    while open_views := [at for at in range(len(views)) if at not in found]:
        anchors = samples.union(*(keys[at][axis] for at, (axis, _) in found.items()))
        matched = {at: _matched(views[at][0], keys[at], anchors) for at in open_views}
        if any(matched.values()):
            found |= {at: way for at, way in matched.items() if way}
            continue
        first, *others = open_views
        shared = set().union(*(keys[at][axis] for at in others for axis in _AXES))
        is_one_source = len({views[at][0].identity[:1] for at in open_views}) == 1
        way = _in_common([keys[at] for at in open_views]) if is_one_source else None
        way = way or _matched(views[first][0], keys[first], shared)
        if not way or way[0] == "rows":
            _require_no_features_in_rows([views[at][0] for at in (open_views if way else [first])])
        found[first] = way or ("rows", "assumed; set samples = 'columns' if not")
    problems = Problems()
    for at, (table, reading) in enumerate(views):
        with problems.gathered(), table.naming():
            _put_samples_in_rows(table, reading, found[at])
    problems.raise_any()


def _has_features_in_rows(table: Table) -> bool:
    rows = table.frame.index
    return table.rows_are_features or (is_named(rows) and are_features(rows))


def _require_no_features_in_rows(tables: list[Table]) -> None:
    problems = Problems()
    for table in tables:
        if _has_features_in_rows(table):
            with problems.gathered(), table.naming():
                raise ask(
                    f"its rows are features ({listing(table.frame.index[:3])}), and nothing says "
                    "whether they or its columns are to be clustered.",
                    _ANSWERS[0],
                    Answer("the features are to be clustered", {"samples": "rows"}),
                )
    problems.raise_any()


def _names(table: Table, axis: Axis) -> "pd.Index[Any]":
    return table.frame.index if axis == "rows" else table.frame.columns


def _keys(table: Table, axis: Axis) -> set[str]:
    return match_keys(_names(table, axis).tolist()) if is_named(_names(table, axis)) else set()


def _evident(table: Table, reading: MatrixReading) -> Orientation | None:
    if reading.samples:
        return reading.samples, "as set"
    if table.samples:
        return table.samples, "as the format has them"
    for axis in _AXES:
        first = _names(table, axis)[:20]
        if 2 * sum(is_barcode(str(name)) for name in first) > len(first):
            return axis, "TCGA barcodes"
    return None


def _matched(table: Table, keys: dict[Axis, set[str]], samples: set[str]) -> Orientation | None:
    hits = {axis: len(keys[axis] & samples) for axis in _AXES}
    if all(hits.values()) and keys["rows"] != keys["columns"]:
        with table.naming():
            raise ask(
                f"{hits['rows']:,} of its row names and {hits['columns']:,} of its "
                "column names are in the other tables, so either may be the samples.",
                *(_ANSWERS[::-1] if _suggests_rows(table, keys, hits) else _ANSWERS),
            )
    return next(((axis, "matched with the other tables") for axis in _AXES if hits[axis]), None)


def _suggests_rows(table: Table, keys: dict[Axis, set[str]], hits: dict[Axis, int]) -> bool:
    if _has_features_in_rows(table):
        return False
    shares = [hits[axis] / len(keys[axis]) for axis in _AXES]
    return are_features(table.frame.columns) or shares[0] > shares[1]


def _in_common(keys: list[dict[Axis, set[str]]]) -> Orientation | None:
    """The views of one list may all number their features alike, but have the same samples."""
    same = [axis for axis in _AXES if all(one[axis] == keys[0][axis] != set() for one in keys)]
    return (same[0], "the same in every view") if len(keys) > 1 and len(same) == 1 else None


def _put_samples_in_rows(table: Table, reading: MatrixReading, orientation: Orientation) -> None:
    axis, reason = orientation
    _leave_out_unassigned(table)
    _require_no_summary(table.frame, axis, reading)
    frame = table.frame if axis == "rows" else table.frame.T
    table.notes.append(f"{len(frame):,} samples in {axis} ({reason}), {frame.shape[1]:,} features")
    if not is_named(frame.index):
        table.notes.append("no identifiers, so the samples are numbered")
    frame = frame.copy(deep=False)  # before pandas 3, set_axis would copy the values
    frame.columns = _feature_names(frame.columns, table.notes)
    absent = np.isnan(frame.to_numpy())
    empty = absent.all(axis=1)
    if empty.all():
        raise InputError("every value is missing.")
    if n_missing := int(np.count_nonzero(absent) - empty.sum() * frame.shape[1]):
        table.notes.append(f"{n_missing:,} values missing")
    del absent
    if empty.any():
        table.notes += left_out("for having no values", frame.index[empty].tolist())
        frame = frame[~empty]
    table.frame, notes = one_row_each(frame, reading)
    table.notes += notes


def _at_the_ends(names: "pd.Index[Any]") -> list[str]:
    """What is added to a table stands at an end, so of a long side only the ends are examined."""
    if not is_named(names):
        return []
    return (names[:_END].append(names[-_END:]) if len(names) > 2 * _END else names).tolist()


def _leave_out_unassigned(table: Table) -> None:
    for axis, names in enumerate(table.frame.axes):
        found = list(filter(_UNASSIGNED.fullmatch, _at_the_ends(names)))
        if any("_" in name for name in found):
            table.frame = table.frame.drop(found, axis="columns" if axis else "index")
            table.notes.append(f"counts of unassigned reads set aside: {listing(found)}")


def _require_no_summary(frame: pd.DataFrame, samples: Axis, reading: MatrixReading) -> None:
    """A summary is known by its name among samples, and among features also by its values."""
    problems = Problems()
    for axis, lines in (("rows", frame), ("columns", frame.T)):
        names = _at_the_ends(lines.index)
        if axis == samples:
            found = list(filter(Name.SUMMARY.fits, names))
            found = found if 2 * len(found) <= len(names) else []
        else:
            ends = [at for at in (0, -1) if names and Name.SUMMARY.fits(names[at])]
            found = [names[at] for at in ends if _sums_up(lines.to_numpy(), at)]
        if found := [name for name in found if name not in reading.keep]:
            with problems.gathered():
                raise ask(
                    f"these {axis} look like summaries: {listing(map(repr, found))}.",
                    Answer("they are not data", {f"drop_{axis}": found}),
                    Answer("they are data", {"keep": found}),
                )
    problems.raise_any()


def _sums_up(values: Any, at: int) -> bool:
    """Whether row `at` is the sum, mean or median of the others, as far as rounding allows."""
    shown = values[:, :100]
    others = pd.DataFrame(np.delete(shown, at, axis=0))
    summaries = (others.sum(), others.mean(), others.median()) if len(others) > 1 else ()
    return any(np.allclose(shown[at], one, 0.01, 0.01, equal_nan=True) for one in summaries)


def _feature_names(names: "pd.Index[Any]", notes: list[str]) -> "pd.Index[Any]":
    """Every feature is kept, under a name of its own."""
    if not is_named(names):
        return pd.Index([f"V{number}" for number in range(1, len(names) + 1)])
    if names.is_unique and "" not in names:
        return names
    seen: Counter[str] = Counter()
    taken, unique = set(names), []
    for name in (name or "unnamed" for name in names):
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        unique.append(f"{name}#{seen[name]}" if seen[name] > 1 else name)
    renamed = [new for new, old in zip(unique, names, strict=True) if new != old]
    notes.append(f"features with a repeated name or none kept as {listing(renamed)}")
    return pd.Index(unique)
