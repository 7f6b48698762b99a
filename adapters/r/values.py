"""Python values to and from the worker's wire form, bit for bit.

| Python | R |
|---|---|
| None, bytes | NULL, raw |
| number, bool, str | vector of length 1 |
| ndarray, or list of scalars | vector, matrix or array |
| masked array | integer or logical with NA |
| Series; Categorical | named vector; factor |
| DataFrame | data frame; a matrix with dimnames, if `is_matrix` |
| dict; other list | named list; list |
| Distances | dist |
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from omiparity.adapters.r.worker import Wire
from omiparity.core.errors import InputError
from omiparity.core.precomputed import Distances

_NA_INTEGER = -(2**31)


@dataclass(frozen=True)
class WithAttributes:
    """A value that R is to get with these attributes, such as ``dimnames`` or ``class``."""

    value: Any
    attributes: Mapping[str, Any]


@dataclass(frozen=True)
class RList:
    """A list in R whatever its items are. Names may be empty or repeated."""

    items: Sequence[Any]
    names: Sequence[Any] | None = None


def is_matrix(frame: pd.DataFrame) -> bool:
    """Whether R gave `frame` as a matrix with dimnames, and not as a data frame."""
    return bool(frame.attrs.get("r_matrix")) and frame.dtypes.nunique() <= 1


def encode(value: Any) -> Wire:
    """Give the wire form of `value`."""
    if value is None:
        return "NULL", None, {}
    if isinstance(value, bytes):
        return "raw", value, {}
    if isinstance(value, WithAttributes):
        return _with(encode(value.value), value.attributes)
    if isinstance(value, Distances):
        marks = {"Size": value.n, "Labels": value.ids, "Diag": False, "Upper": False}
        return _with(encode(value.condensed), marks | {"class": "dist"})
    if isinstance(value, pd.DataFrame) and is_matrix(value) and value.size:
        if value.dtypes.iloc[0] == np.float64:
            flat: Any = value.to_numpy().ravel("F")
        else:
            flat = pd.concat([column for _, column in value.items()]).array
        axes = RList([_names(axis) for axis in value.axes])
        return _with(encode(flat), {"dim": value.shape, "dimnames": axes})
    if isinstance(value, pd.DataFrame):
        columns = RList([column.array for _, column in value.items()], list(value.columns))
        rows = _names(value.index) or np.arange(1, len(value) + 1)
        return _with(encode(columns), {"row.names": rows, "class": "data.frame"})
    if isinstance(value, pd.Series):
        return _with(encode(value.array), {"names": _names(value.index)})
    if isinstance(value, pd.Categorical):
        codes = np.ma.masked_equal(value.codes.astype(np.int32) + 1, 0)
        classes = ["ordered", "factor"] if value.ordered else "factor"
        return _with(encode(codes), {"levels": _text(value.categories), "class": classes})
    if isinstance(value, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        filled = value.to_numpy(bool if value.dtype.kind == "b" else np.int64, na_value=False)
        return _vector(np.ma.MaskedArray(filled, value.isna()))
    if isinstance(value, RList):
        names = None if value.names is None else _text(value.names)
        return _with(("list", [encode(item) for item in value.items], {}), {"names": names})
    if isinstance(value, Mapping):
        return encode(RList(list(value.values()), list(value)))
    if isinstance(value, list | tuple) and not _is_vector(value):
        return encode(RList(value))
    return _vector(np.asanyarray(value))


def _with(wire: Wire, attributes: Mapping[str, Any]) -> Wire:
    added = {name: encode(item) for name, item in attributes.items() if item is not None}
    return wire[0], wire[1], wire[2] | added


def _is_vector(items: Sequence[Any]) -> bool:
    one_of_each_type = dict(zip(map(type, items), items, strict=True)).values()
    is_text = {isinstance(item, str) for item in one_of_each_type}
    return len(is_text) == 1 and all(map(np.isscalar, one_of_each_type))


def _text(items: Any) -> NDArray[Any]:
    return np.array([str(item) for item in items], dtype=object)


def _names(index: "pd.Index[Any]") -> list[str] | None:
    return None if isinstance(index, pd.RangeIndex) else [str(name) for name in index]


def _vector(array: NDArray[Any]) -> Wire:
    marks = {"dim": encode(array.shape)} if array.ndim > 1 else {}
    missing, data = np.ma.getmask(array), np.asarray(array)
    kind = data.dtype.kind
    if kind == "O" and data.ndim == 0:
        raise InputError(f"R cannot be given {data.item()!r}.")
    if kind == "b" or (kind in "iu" and (np.abs(data.astype(float)) < -_NA_INTEGER).all()):
        integers = np.where(missing, _NA_INTEGER, data.astype(np.int32))
        return "logical" if kind == "b" else "integer", integers.tobytes("F"), marks
    if kind in "iuf":
        doubles = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
        return "double", doubles.tobytes("F"), marks
    items = data.ravel("F").tolist()
    if kind == "O" and not all(isinstance(item, str) or pd.isna(item) is True for item in items):
        return "list", [encode(item) for item in items], marks
    items = [item if isinstance(item, str) or not pd.isna(item) else None for item in items]
    for item in items:
        if item is not None and (not isinstance(item, str) or "\0" in item):
            raise InputError(f"R cannot be given {item!r}.")
    return "character", items, marks


def decode(wire: Wire, *, names: bool = True) -> Any:
    """Give the Python value of `wire`. Without `names`, vectors and matrices are bare arrays.

    An unnamed vector of length 1 becomes a scalar, unless R wrapped it in ``I()``.
    """
    kind, payload, marks = wire
    if kind in ("NULL", "raw"):
        return payload
    classes = marks["class"][1] if "class" in marks else []
    labels = marks["names"][1] if "names" in marks else None
    if "data.frame" in classes:
        return _data_frame(wire)
    if kind == "list":
        items = [decode(item, names=names) for item in payload]
        if labels is None:
            return items
        keys = [label or str(place + 1) for place, label in enumerate(labels)]
        if len(set(keys)) < len(keys):
            return pd.Series(items, index=keys, dtype=object)
        return dict(zip(keys, items, strict=True))
    array, has_axes = _flat(wire), "dim" in marks and "factor" not in classes
    if "dist" in classes and names and "Size" in marks:
        return Distances(array.copy(), marks["Labels"][1] if "Labels" in marks else None)
    array = (array.reshape(_flat(marks["dim"]), order="F") if has_axes else array).copy()
    if has_axes:
        if not names or "dimnames" not in marks or array.ndim > 2:
            return array
        axes = [axis[1] for axis in marks["dimnames"][1]]
        if array.ndim == 1:
            return pd.Series(_column(array), index=axes[0])
        if array.dtype == np.float64:
            frame = pd.DataFrame(array, copy=False)
        else:
            frame = pd.DataFrame({j: _column(array[:, j]) for j in range(array.shape[1])})
        frame = frame.set_axis(axes[0] or frame.index)
        frame = frame.set_axis(axes[1] or pd.RangeIndex(array.shape[1]), axis=1)
        frame.attrs["r_matrix"] = True
        return frame
    if names and labels is not None:
        return pd.Series(_column(array), index=labels)
    if len(array) == 1 and not {"AsIs", "factor", "dist"} & set(classes):
        return array.tolist()[0]
    return array


def _flat(wire: Wire) -> Any:
    """The elements. Doubles are a read-only view of the payload."""
    kind, payload, marks = wire
    if kind == "character":
        return np.array(payload, dtype=object)
    if kind == "double":
        return np.frombuffer(payload, np.float64)
    integers = np.frombuffer(payload, np.int32)
    missing = integers == _NA_INTEGER
    classes = marks["class"][1] if "class" in marks else []
    if "factor" in classes:
        levels = ["NA" if level is None else level for level in marks["levels"][1]]
        codes = np.where(missing, 0, integers) - 1
        return pd.Categorical.from_codes(codes, pd.Index(levels), ordered="ordered" in classes)
    array = np.where(missing, 0, integers).astype(bool if kind == "logical" else np.int64)
    return np.ma.MaskedArray(array, missing) if missing.any() else array


def _column(array: Any) -> Any:
    if not isinstance(array, np.ma.MaskedArray):
        return array
    nullable = pd.arrays.BooleanArray if array.dtype.kind == "b" else pd.arrays.IntegerArray
    return nullable(array.data, np.ma.getmaskarray(array))


def _data_frame(wire: Wire) -> pd.DataFrame:
    _, payload, marks = wire
    rows = _flat(marks["row.names"])
    columns = {
        place: list(decode(item)) if item[0] == "list" or "dim" in item[2] else _column(_flat(item))
        for place, item in enumerate(payload)
    }
    numbered = rows.dtype.kind == "i" and np.array_equal(rows, np.arange(1, len(rows) + 1))
    index = pd.RangeIndex(len(rows)) if numbered else pd.Index(rows.astype(str))
    return pd.DataFrame(columns, index=index).set_axis(marks["names"][1], axis=1)
