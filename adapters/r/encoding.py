"""Python values to the wire form."""

import datetime
import os
import sys
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from omiparity.adapters.r.code import Formula, R
from omiparity.adapters.r.times import as_r_time
from omiparity.adapters.r.wire import (
    CODE,
    FORMULA,
    NA_BITS,
    NA_INTEGER,
    NA_INTEGER64,
    NAN_BITS,
    R_NAN_BITS,
    SPARSE,
    RList,
    ScalarList,
    WithAttributes,
    is_matrix,
    with_python_type,
)
from omiparity.adapters.r.worker import PYTHON_TYPE, Wire
from omiparity.core.errors import InputError
from omiparity.core.precomputed import Distances, Kernel

_SCALAR_KINDS: tuple[tuple[Any, str], ...] = (
    (Formula, "other"),
    (str, "text"),
    (bool | np.bool_, "logical"),
    (datetime.timedelta | np.timedelta64, "duration"),
    (datetime.date | np.datetime64, "time"),
    (int | np.integer, "integer"),
    (complex | np.complexfloating, "complex"),
    (Number, "double"),
)
_NUMBER_TYPES = {"logical": bool, "integer": np.int64, "double": float, "complex": complex}


def encode(value: Any) -> Wire:
    """Give the wire form of `value`. Equal values give equal forms."""
    if value is None:
        return "NULL", None, {}
    if isinstance(value, Formula):
        return _with(_text_vector([value]), {"class": FORMULA})
    if isinstance(value, str | os.PathLike):
        return _text_vector([os.fspath(value)])
    if isinstance(value, bytes | bytearray):
        return "raw", bytes(value), {}
    if isinstance(value, R):
        return _with(encode(value.code), {"class": CODE, "library": value.library or None})
    if isinstance(value, WithAttributes):
        return _with(encode(value.value), value.attributes)
    if isinstance(value, RList):
        names = None if value.names is None else _texts(value.names)
        return _with(("list", [encode(item) for item in value.items], {}), {"names": names})
    if isinstance(value, Mapping):
        return encode(RList(list(value.values()), list(value)))
    if isinstance(value, list | tuple | range):
        if isinstance(value, ScalarList) or not is_vector(value):
            return encode(RList(value))
        return _objects(value)
    if isinstance(value, Distances):
        attributes = {"Size": value.n, "Labels": value.ids, "Diag": False, "Upper": False}
        return _with(_vector(value.condensed), attributes | {"class": "dist"})
    if isinstance(value, Kernel):
        return _with(encode(value.matrix), {"dimnames": value.ids and [value.ids, value.ids]})
    if isinstance(value, pd.DataFrame):
        return _matrix(value) if is_matrix(value) else _data_frame(value)
    if isinstance(value, pd.Series):
        return _series(value)
    if isinstance(value, np.ndarray | pd.Index | ExtensionArray):
        return _array(value)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value):
        return _sparse(value)
    if value is pd.NA:
        return _vector(np.ma.MaskedArray([False], [True]))
    if _scalar_kind(type(value)) != "other":
        return _objects([value])
    if hasattr(value, "__array__"):
        return _array(np.asarray(value))
    advice = " Write an R function as op.R('function(x) ...')." if callable(value) else ""
    raise InputError(f"R cannot be given {value!r:.200} ({type(value).__name__}).{advice}")


def is_vector(items: Sequence[Any]) -> bool:
    """Whether a list crosses as a vector: it holds scalars of one kind, and perhaps None."""
    return any(item is not None for item in items) and _common_kind(items) != "other"


def _with(wire: Wire, attributes: Mapping[str, Any]) -> Wire:
    added = {name: _attribute(item) for name, item in attributes.items() if item is not None}
    return wire[0], wire[1], wire[2] | added


def _attribute(value: Any) -> Wire:
    return _unmarked(encode(value))


def _unmarked(wire: Wire) -> Wire:
    kind, payload, attributes = wire
    payload = list(map(_unmarked, payload)) if kind == "list" else payload
    return kind, payload, {name: item for name, item in attributes.items() if name != PYTHON_TYPE}


def _texts(items: Any) -> NDArray[Any]:
    texts = [None if _is_missing(item) else str(item) for item in items]
    return np.array(texts, dtype=object)


def _names(index: "pd.Index[Any]") -> NDArray[Any] | None:
    return None if isinstance(index, pd.RangeIndex) else _texts(index.tolist())


def _dimnames(axes: Sequence["pd.Index[Any]"]) -> RList:
    names = [_names(axis) for axis in axes]
    titles = [axis.name if isinstance(axis.name, str) else "" for axis in axes]
    return RList(names, titles if any(titles) else None)


def _series(series: "pd.Series[Any]") -> Wire:
    wire = _column(series, series.attrs)
    if series.attrs.get("r_array"):
        wire = _with(wire, {"dim": len(series), "dimnames": _dimnames([series.index])})
        return wire[0], wire[1], series.attrs.get("r_attributes", {}) | wire[2]
    return _with(wire, {"names": _names(series.index)})


def _column(series: "pd.Series[Any]", attrs: Mapping[Any, Any]) -> Wire:
    if series.dtype == object and series.name in attrs.get("r_lists", ()):
        return encode(RList(series.tolist()))
    return _array(series.array)


def _matrix(frame: pd.DataFrame) -> Wire:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes):
        flat = _vector(frame.to_numpy(np.result_type(*dtypes or [float])).ravel("F"))
    elif len(dtypes) == 1:
        flat = _array(pd.concat([column for _, column in frame.items()]).array)
    else:
        flat = _objects(frame.to_numpy(object).ravel("F").tolist())
    wire = _with(flat, {"dim": frame.shape, "dimnames": _dimnames(frame.axes)})
    kept = frame.attrs.get("r_attributes", {})
    if "type" in kept and frame.columns[-1:].tolist() != ["status"]:  # no longer a whole Surv
        kept = {}
    return wire[0], wire[1], wire[2] | kept


def _data_frame(frame: pd.DataFrame) -> Wire:
    names = frame.columns.tolist()
    columns = [_column(column, frame.attrs) for _, column in frame.items()]
    for start, name, flat_names, inner_names, attrs in reversed(frame.attrs.get("r_nested", ())):
        span = slice(start, start + len(flat_names))
        if names[span] == flat_names:
            inner = frame.iloc[:, span].reset_index(drop=True)
            inner.columns = inner_names or pd.RangeIndex(len(flat_names))
            inner.attrs = attrs
            names[span], columns[span] = [name], [encode(inner)]
            if inner_names is None:
                columns[start][2].pop("dimnames", None)
    rows: Any = _names(frame.index)
    # pd.concat repeats row numbers, which a data frame may not have.
    if rows is None or (frame.index.dtype.kind in "iu" and not frame.index.is_unique):
        rows = np.ma.MaskedArray([0, -len(frame)], [True, False])  # R's automatic row names
    attributes = {"names": _texts(names), "row.names": rows, "class": "data.frame"}
    return _with(("list", columns, {}), attributes)


def _sparse(matrix: Any) -> Wire:
    from scipy.sparse import csc_array

    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError("R's sparse matrices have two dimensions and hold real numbers.")
    columns = csc_array(matrix, copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    values = columns.data if columns.dtype == bool else columns.data.astype(np.float64)
    slots = {"i": columns.indices, "p": columns.indptr, "x": values, "Dim": columns.shape}
    wire = _with(encode(slots), {"class": SPARSE})
    dimnames = getattr(matrix, "r_dimnames", None)
    return wire[0], wire[1], wire[2] | ({"Dimnames": dimnames} if dimnames else {})


def _array(array: Any) -> Wire:
    """An array of numpy or pandas, of any type and shape."""
    wire = _elements(array if array.ndim == 1 else np.asanyarray(array).ravel("F"))
    if array.ndim > 1:
        wire = _with(wire, {"dim": array.shape})
    elif array.shape == (1,):
        wire = with_python_type(wire, "array")
    dimnames = getattr(array, "r_dimnames", None)
    return wire[0], wire[1], wire[2] | ({"dimnames": dimnames} if dimnames else {})


def _elements(array: Any) -> Wire:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        factor = pd.Categorical(array)
        codes = np.ma.masked_equal(factor.codes.astype(np.int32) + 1, 0)
        classes = ["ordered", "factor"] if factor.ordered else "factor"
        return _with(_vector(codes), {"levels": _texts(factor.categories), "class": classes})
    if isinstance(dtype, pd.SparseDtype) or isinstance(array, pd.arrays.NumpyExtensionArray):
        array = np.asarray(array)
    elif isinstance(dtype, pd.DatetimeTZDtype):
        return _time(array)
    elif isinstance(dtype, np.dtype):
        array = np.asanyarray(array)
    elif dtype.kind in "biuf":
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        array = np.ma.MaskedArray(filled, np.asarray(array.isna()))
    else:
        array = np.asarray(array, dtype=object)
    if array.dtype.kind in "mM":
        return _time(array)
    if array.dtype.kind in "biufc":
        return _vector(array)
    if array.dtype.kind == "V":
        raise InputError("R cannot be given a structured array. Make it a DataFrame.")
    return _objects(array.tolist())


def _time(array: Any) -> Wire:
    time = as_r_time(array)
    return _with(_vector(time.value), time.attributes)


def _is_missing(item: Any) -> bool:
    if item is None or item is pd.NA or item is pd.NaT:
        return True
    return isinstance(item, float | np.floating) and bool(item != item)


def _scalar_kind(item_type: type) -> str:
    return next((kind for types, kind in _SCALAR_KINDS if issubclass(item_type, types)), "other")


def _common_kind(items: Sequence[Any]) -> str:
    types = set(map(type, items)) - {type(None), type(pd.NA)}
    kinds = set(map(_scalar_kind, types))
    if kinds and kinds <= _NUMBER_TYPES.keys():
        return max(kinds, key=list(_NUMBER_TYPES).index)
    if len(kinds) > 1:  # NaN also stands for missing text and times
        kinds = set(map(_scalar_kind, {type(item) for item in items if not _is_missing(item)}))
    return "other" if len(kinds) > 1 else next(iter(kinds), "text")


def _objects(items: Sequence[Any]) -> Wire:
    """Python objects as a vector if they are of one kind, and else as a list."""
    kind = _common_kind(items)
    if kind == "other":
        return encode(RList(items))
    if kind == "text":
        return _text_vector(items)
    if kind in ("time", "duration"):
        known: Any = [pd.NaT if _is_missing(item) else item for item in items]
        if kind == "duration":
            return _time(pd.to_timedelta(known).array)
        zones = {getattr(item, "tzinfo", None) for item in known if item is not pd.NaT}
        if zones <= {None}:
            exact = [pd.Timestamp(item).to_datetime64() for item in known]
            return _time(np.array(exact, "M8[us]"))
        return _time(pd.to_datetime(known, utc=len(zones) > 1).array)
    missing = [item is None or item is pd.NA or item is pd.NaT for item in items]
    numbers = [0 if absent else item for item, absent in zip(items, missing, strict=True)]
    if kind == "integer" and max(abs(int(number)) for number in numbers) >= 2**63:
        kind = "double"
    array: NDArray[Any] = np.array(numbers, _NUMBER_TYPES[kind])
    return _vector(np.ma.MaskedArray(array, missing) if any(missing) else array)


def _text_vector(items: Sequence[Any]) -> Wire:
    texts = [str.__str__(item) if isinstance(item, str) else None for item in items]
    for text in texts:
        if text is not None and "\0" in text:
            raise InputError(f"R cannot be given {text!r}.")
    return "character", texts, {}


def _vector(array: NDArray[Any]) -> Wire:
    """A flat array of numbers, which may be masked."""
    missing, data = np.ma.getmask(array), np.asarray(array)
    kind = data.dtype.kind
    if kind in "biu":
        data = data if missing is np.ma.nomask else np.where(missing, data.dtype.type(0), data)
        largest = max(int(data.max(initial=0)), -int(data.min(initial=0)))
        if largest < -NA_INTEGER:
            integers = np.where(missing, NA_INTEGER, data.astype(np.int32)).astype(np.int32)
            return "logical" if kind == "b" else "integer", integers.tobytes(), {}
        if largest >= -NA_INTEGER64:
            return _vector(array.astype(np.float64))
        if largest <= 2**53 or all(float(number) == number for number in data.tolist()):
            return with_python_type(_vector(array.astype(np.float64)), "integer")
        bits = np.where(missing, NA_INTEGER64, data.astype(np.int64))
        return _with(("double", bits.tobytes(), {}), {"class": "integer64"})
    numbers = np.ma.filled(array.astype(complex if kind == "c" else float, copy=False), np.nan)
    doubles = np.ascontiguousarray(numbers).view(np.float64)
    if (is_nan := np.isnan(doubles)).any():
        bits = doubles.view(np.uint64).copy()
        bits[is_nan] = np.where(bits[is_nan] == R_NAN_BITS, NAN_BITS, NA_BITS)
        doubles = bits.view(np.float64)
    return "complex" if kind == "c" else "double", doubles.tobytes(), {}
