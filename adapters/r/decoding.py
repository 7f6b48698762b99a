"""The wire form to Python values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from omiparity.adapters.r import times
from omiparity.adapters.r.code import Formula, R
from omiparity.adapters.r.encoding import is_vector
from omiparity.adapters.r.wire import (
    CODE,
    FORMULA,
    NA_INTEGER,
    NA_INTEGER64,
    NAN_BITS,
    R_NAN_BITS,
    SPARSE,
    ScalarList,
    named_array,
    text_attribute,
)
from omiparity.adapters.r.worker import PYTHON_TYPE, Wire
from omiparity.core.arrays import Floats
from omiparity.core.precomputed import Distances

_NA_LOW_WORD = 1954  # all that R looks at to tell NA from NaN


def decode(wire: Wire, *, names: bool = True) -> Any:
    """Give the Python value of `wire`. Without `names`, vectors and matrices are bare arrays.

    An unnamed vector of length 1 becomes a scalar, unless R wrapped it in ``I()``.
    """
    kind, payload, attributes = wire
    if kind in ("NULL", "raw"):
        return payload
    classes = set(text_attribute(wire, "class"))
    if CODE in classes:
        return R(payload[0], text_attribute(wire, "library"))
    if FORMULA in classes:
        return Formula(payload[0])
    if SPARSE in classes:
        return _sparse(wire)
    if "data.frame" in classes:
        return _data_frame(wire)
    if kind == "list":
        return _list(wire, names)
    array = _elements(wire)
    if "dist" in classes and names and "Size" in attributes:
        return _distances(array, text_attribute(wire, "Labels"))
    if "dim" in attributes and (isinstance(array, np.ndarray) or len(_shape(wire)) == 1):
        array = array.reshape(_shape(wire), order="F").copy() if len(_shape(wire)) > 1 else array
        return _with_dimnames(array, wire) if names and "dimnames" in attributes else array
    if names and "names" in attributes:
        return _series(array, _index(attributes["names"][1]))
    is_array = "array" in text_attribute(wire, PYTHON_TYPE)
    if len(array) != 1 or is_array or classes & {"AsIs", "factor", "dist"}:
        return array
    if array.dtype.kind in "mM":
        return array.tolist()[0] or pd.Series(array).iloc[0]  # or NaT
    scalar = array.tolist()[0]
    return np.nan if scalar is None and names else scalar


def _shape(wire: Wire) -> tuple[int, ...]:
    return tuple(map(int, _elements(wire[2]["dim"])))


def _list(wire: Wire, names: bool) -> Any:
    items = [decode(item, names=names) for item in wire[1]]
    if "names" not in wire[2]:
        return ScalarList(items) if is_vector(items) else items
    keys = [name or str(index + 1) for index, name in enumerate(text_attribute(wire, "names"))]
    if len(set(keys)) == len(keys):
        return dict(zip(keys, items, strict=True))
    series = pd.Series(_object_array(items), index=_index(keys), dtype=object)
    series.attrs["r_lists"] = [None]
    return series


def _object_array(items: list[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def _elements(wire: Wire) -> Any:
    """The elements of a vector, as a flat array of their own."""
    kind, payload, _ = wire
    classes = set(text_attribute(wire, "class"))
    if kind == "character":
        return _object_array(payload)
    if kind == "raw":
        return np.frombuffer(payload, np.uint8).astype(np.int64)
    if kind == "complex":
        return _doubles(payload).view(complex)
    if "integer64" in classes:
        integers = np.frombuffer(payload, np.int64)
        return _masked(integers, integers == NA_INTEGER64, np.int64)
    if kind == "double":
        doubles = _doubles(payload)
        if "integer" in text_attribute(wire, PYTHON_TYPE):
            return _masked(doubles, np.isnan(doubles), np.int64)
        return times.from_r_time(doubles, wire) if classes & times.CLASSES else doubles
    integers = np.frombuffer(payload, np.int32)
    missing = integers == NA_INTEGER
    if classes & times.CLASSES:
        return times.from_r_time(np.where(missing, np.nan, integers), wire)
    if "factor" in classes:
        levels = text_attribute(wire, "levels")
        missing_level = "<NA>" if "NA" in levels else "NA"
        categories = _index([missing_level if level is None else level for level in levels])
        codes = np.where(missing, 0, integers) - 1
        return pd.Categorical.from_codes(codes, categories, ordered="ordered" in classes)
    return _masked(integers, missing, bool if kind == "logical" else np.int64)


def _doubles(payload: bytes) -> Floats:
    doubles = np.frombuffer(payload, np.float64).copy()
    if (is_nan := np.isnan(doubles)).any():
        bits = doubles.view(np.uint64)
        is_na = bits[is_nan].astype(np.uint32) == _NA_LOW_WORD
        bits[is_nan] = np.where(is_na, NAN_BITS, R_NAN_BITS)
    return doubles


def _masked(numbers: NDArray[Any], missing: NDArray[Any], dtype: Any) -> NDArray[Any]:
    array = np.where(missing, 0, numbers).astype(dtype)
    return np.ma.MaskedArray(array, missing) if missing.any() else array


def _text_dtype(texts: Any) -> Any:
    """pandas' own choice, unless there are bytes that are not UTF-8, which Arrow cannot hold."""
    try:
        "".join(filter(None, texts)).encode()
    except UnicodeEncodeError:
        return object
    return None


def _index(names: list[Any], title: str | None = None) -> "pd.Index[Any]":
    index: pd.Index[Any] = pd.Index(names, dtype=_text_dtype(names), name=title or None)
    return index


def _series(array: Any, index: "pd.Index[Any] | None" = None) -> "pd.Series[Any]":
    if isinstance(array, np.ma.MaskedArray):
        nullable = pd.arrays.BooleanArray if array.dtype.kind == "b" else pd.arrays.IntegerArray
        array = nullable(array.data, np.ma.getmaskarray(array))
    dtype = _text_dtype(array) if array.dtype == object else None
    return pd.Series(array, index=index, dtype=dtype)


def _with_dimnames(array: Any, wire: Wire) -> Any:
    dimnames = wire[2]["dimnames"]
    if array.ndim > 2:
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(float), np.nan)
        return named_array(array, dimnames)
    titles = text_attribute(dimnames, "names") or [None] * array.ndim
    axes = [
        _index(axis[1], title) if axis[1] else pd.RangeIndex(length, name=title or None)
        for axis, title, length in zip(dimnames[1], titles, array.shape, strict=True)
    ]
    named = _series(array, axes[0]) if array.ndim == 1 else _matrix(array, axes)
    named.attrs["r_array" if array.ndim == 1 else "r_matrix"] = True
    classes = text_attribute(wire, "class")
    if "Surv" in classes:
        kept = ("type", "states", "class")
        named.attrs["r_attributes"] = {name: wire[2][name] for name in kept if name in wire[2]}
    elif "table" in classes:
        named.attrs["r_attributes"] = {"class": ("character", ["table"], {})}
    return named


def _matrix(array: NDArray[Any], axes: "list[pd.Index[Any]]") -> pd.DataFrame:
    if type(array) is np.ndarray and array.dtype != object:
        return pd.DataFrame(array, index=axes[0], columns=axes[1], copy=False)
    columns = dict(enumerate(map(_series, array.T)))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(array)))
    return frame.set_axis(axes[0]).set_axis(axes[1], axis=1)


def _distances(condensed: NDArray[Any], labels: list[Any]) -> Any:
    numbers = np.ma.filled(condensed.astype(float, copy=False), np.nan)
    if None not in labels and len(set(labels)) == len(labels):
        return Distances(numbers, labels or None)
    # Distances have identifiers, which cannot repeat.
    square = pd.DataFrame(Distances(numbers).square(), _index(labels), _index(labels))
    square.attrs["r_matrix"] = True
    return square


def _sparse(wire: Wire) -> Any:
    from scipy.sparse import csc_array

    rows, starts, values, shape = map(_elements, wire[1])
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    matrix = csc_array((values, rows, starts), shape=tuple(shape.tolist()))
    if "Dimnames" in wire[2]:
        vars(matrix)["r_dimnames"] = wire[2]["Dimnames"]
    return matrix


def _row_index(wire: Wire) -> "pd.Index[Any]":
    rows = _elements(wire)
    if wire[0] == "character":
        return _index(wire[1])
    if np.ma.is_masked(rows):  # R's short form of automatic row names
        return pd.RangeIndex(abs(int(rows[1])))
    if np.array_equal(rows, np.arange(1, len(rows) + 1)):
        return pd.RangeIndex(len(rows))
    return _index(list(map(str, rows.tolist())))


def _data_frame(wire: Wire) -> pd.DataFrame:
    """A column that is a matrix or a data frame is spread out, as R prints it: ``x.mean``."""
    index = _row_index(wire[2]["row.names"])
    names: list[Any] = []
    columns: list[pd.Series[Any]] = []
    lists, nested = [], []
    for name, item in zip(text_attribute(wire, "names"), wire[1], strict=True):
        inner = _inner_table(item)
        if inner is not None:
            inner_names = None if isinstance(inner.columns, pd.RangeIndex) else list(inner.columns)
            flat_names = [f"{name}.{part}" for part in inner_names or range(1, inner.shape[1] + 1)]
            nested.append((len(names), name, flat_names, inner_names, inner.attrs))
            names += flat_names
            columns += [column.reset_index(drop=True) for _, column in inner.items()]
            continue
        names.append(name)
        if item[0] == "list":
            lists.append(name)
            columns.append(pd.Series(_object_array(list(map(decode, item[1]))), dtype=object))
        else:
            columns.append(_series(_elements(item)))
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(index)))
    frame = frame.set_axis(index).set_axis(_index(names), axis=1)
    numbered = wire[2]["row.names"][0] != "character" and not isinstance(index, pd.RangeIndex)
    notes = {"r_lists": lists, "r_nested": nested, "r_numbered_rows": numbered}
    frame.attrs = {key: found for key, found in notes.items() if found}
    return frame


def _inner_table(column: Wire) -> pd.DataFrame | None:
    if "data.frame" in text_attribute(column, "class"):
        return _data_frame(column)
    if column[0] == "list" or "dim" not in column[2] or len(shape := _shape(column)) == 1:
        return None
    inner = decode(column)
    if not isinstance(inner, pd.DataFrame):
        array = np.asanyarray(inner).reshape((shape[0], int(np.prod(shape[1:]))), order="F")
        array = array if np.ma.isMaskedArray(array) else np.asarray(array)
        inner = _matrix(array, [pd.RangeIndex(length) for length in array.shape])
        inner.attrs["r_matrix"] = True
    return inner
