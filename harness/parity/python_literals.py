"""Python values as Python code, for scripts that import numpy as np and pandas as pd."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.r.code import R
from omiparity.core.precomputed import Distances, Kernel
from omiparity.parity.values import is_sparse


def python_literal(value: Any) -> str:
    """An expression that gives `value` again, with its types, names and every bit.

    Examples
    --------
    >>> python_literal({"n": np.array([1, 2]), "g": pd.Categorical(["a"])})
    "{'n': np.array([1, 2], 'int64'), 'g': pd.Categorical(['a'], ['a'], ordered=False)}"
    """
    if isinstance(value, str | Path):
        return repr(str(value) if isinstance(value, Path) else str.__str__(value))
    if isinstance(value, Mapping):
        pairs = (f"{python_literal(key)}: {python_literal(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(python_literal, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' if value else ''})"
    if isinstance(value, R):
        return f"op.R({value.code!r}, library={list(value.library)!r})"
    if isinstance(value, Distances | Kernel):
        square = value.square() if isinstance(value, Distances) else value.matrix
        return f"op.{type(value).__name__}({python_literal(square)}, {value.ids!r})"
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        return _labelled(value)
    if is_sparse(value):
        stored = value.tocoo()
        entries = python_literal((stored.data, (stored.row, stored.col)))
        return (
            f"scipy.sparse.{type(value).__name__}({entries}, shape={tuple(map(int, value.shape))})"
        )
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        return _array(value)
    return _scalar(value)


def _labelled(value: Any) -> str:
    if isinstance(value, pd.RangeIndex):
        return f"pd.{value!r}"
    if isinstance(value, pd.Index):
        names = "" if value.names == [None] else f".set_names({python_literal(list(value.names))})"
        return f"pd.Index({python_literal(value.tolist())}){names}"
    index = _labelled(value.index)
    if isinstance(value, pd.Series):
        return f"pd.Series({_array(value.array)}, {index}, name={python_literal(value.name)})"
    columns = "".join(
        f"    {number}: {_array(column.array)},\n"
        for number, (_, column) in enumerate(value.items())
    )
    return f"pd.DataFrame({{\n{columns}}}, {index}).set_axis({_labelled(value.columns)}, axis=1)"


def _array(array: Any) -> str:
    if isinstance(array, pd.Categorical):
        values, levels = (python_literal(part.tolist()) for part in (array, array.categories))
        return f"pd.Categorical({values}, {levels}, ordered={array.ordered})"
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        array = array.to_numpy()
    if not isinstance(array, np.ndarray):
        return f"pd.array({python_literal(list(array))}, {str(array.dtype)!r})"
    items = array.astype(str) if array.dtype.kind == "M" else array
    items = items.astype(np.int64) if array.dtype.kind == "m" else items
    rows = python_literal(items.tolist()).replace(
        "], [", "],\n    [" if array.dtype.kind in "biuf" else "], ["
    )
    return f"np.array({rows}{'' if array.dtype == np.float64 else f', {str(array.dtype)!r}'})"


def _scalar(value: Any) -> str:
    if value is pd.NA or value is pd.NaT:
        return "pd.NA" if value is pd.NA else "pd.NaT"
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return f"pd.{value!r}"
    if isinstance(value, np.datetime64 | np.timedelta64):
        return f"{_array(np.array([value]))}[0]"
    if isinstance(value, float | np.floating) and not np.isfinite(value):
        return str(value).replace("nan", "np.nan").replace("inf", "np.inf")
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(
        value, int | float | complex | bytes | range | datetime.date | datetime.timedelta | None
    ):
        return repr(value)
    return "..."
