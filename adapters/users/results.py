"""What a user's function returned, as a ``Fit``."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ids, Ints, as_floats, names_rows, rows_by_id
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit

BARE = "value"  # the field of a result that is not a named list
LABEL_NAMES = ("labels", "cluster", "clustering")


def python_name(name: object) -> str:
    """R's name with ``_`` for an inner dot, and without a trailing one."""
    return str(name).rstrip(".").replace(".", "_") or str(name)


def named_items(value: Any) -> dict[str, Any] | None:
    """The elements of a mapping, named tuple or dataclass, under their Python names."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    elif is_dataclass(value) and not isinstance(value, type):
        value = {one.name: getattr(value, one.name) for one in fields(value)}
    if not isinstance(value, Mapping):
        return None
    renamed = {python_name(name): item for name, item in value.items()}
    # With both a.b and a_b, neither may hide the other.
    return renamed if len(renamed) == len(value) else {str(k): v for k, v in value.items()}


def as_returned(result: Any) -> Fit:
    """Every element of `result` as a component, unchanged."""
    if isinstance(result, Fit):
        return result
    values = named_items(result)
    if values is None:
        return Fit(values={BARE: result})
    names = values.get("labels")
    if "merge" in values and isinstance(names, np.ndarray) and names.dtype == object:
        values["row_names"] = values.pop("labels")  # what an hclust object calls its labels
    return Fit(values=values)


def interpreted(fit: Fit, n: int, ids: Ids | None = None) -> Fit:
    """Find the labels and the embedding of `n` rows among the components."""
    values = fit.fields()
    if isinstance(table := values.get(BARE), pd.DataFrame) and set(LABEL_NAMES) & set(table):
        named = (name for name in table if ids and set(table[name].astype(str)) == set(ids))
        table = table.set_index(column) if (column := next(named, None)) else table
        values = {str(name): column_values for name, column_values in table.items()}
    for key in values.keys() & {*LABEL_NAMES, "embedding", BARE}:
        if names_rows(values[key], ids):  # rows that come back with their names may be sorted
            values[key] = rows_by_id(values[key], ids, f"The function's {key!r}")
    labels = embedding = None
    name = next((name for name in LABEL_NAMES if name in values), None)
    if name and (labels := _labels(values.pop(name), n)) is None:
        raise InputError(f"The function's {name!r} must name a cluster for each of {n} rows.")
    if "embedding" in values and (embedding := _embedding(values.pop("embedding"), n)) is None:
        raise InputError(f"The function's 'embedding' must be a matrix of numbers with {n} rows.")
    if list(values) == [BARE] and labels is None and embedding is None:
        labels = _labels(values[BARE], n)
        embedding = _embedding(values[BARE], n) if labels is None else None
        values = values if labels is None and embedding is None else {}
    return replace(fit, labels=labels, embedding=embedding, values=values)


def _labels(value: Any, n: int) -> Ints | None:
    array = np.asarray(value, dtype=object)
    if array.shape not in ((n,), (n, 1)) or pd.isna(array).any() or np.ma.is_masked(value):
        return None
    column = pd.Series(array.ravel()).infer_objects()
    if column.dtype.kind in "iuf":
        if (column % 1 != 0).any():
            return None
        if column.min() >= 1:
            return column.to_numpy(np.int64, copy=True)
    elif not all(isinstance(item, str | bool) for item in column):
        return None
    return pd.factorize(column, sort=True)[0].astype(np.int64) + 1


def _embedding(value: Any, n: int) -> Floats | None:
    try:
        matrix = as_floats(value, "An embedding")
    except InputError:
        return None
    return matrix.reshape(n, -1) if matrix.ndim in (1, 2) and len(matrix) == n else None
