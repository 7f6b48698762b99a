"""Array types, and the one conversion from what users pass to what methods get."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from omiparity.core.errors import InputError, listing

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Ids = tuple[str, ...]


def as_floats(values: Any, what: str) -> Floats:
    """Give `values` as a C-ordered float64 array with NaN for missing, copied only if need be."""
    if isinstance(values, pd.Series):
        return as_floats(values.to_frame(), what)[:, 0]
    if isinstance(values, pd.DataFrame):
        kinds = values.dtypes
        not_numeric = [kind for kind in kinds.unique() if kind.kind not in "biuf"]
        if not_numeric:
            columns = listing(values.columns[kinds.isin(not_numeric)])
            raise InputError(f"{what} must be numeric, but these columns are not: {columns}.")
        values = values.to_numpy(np.float64, na_value=np.nan)
    elif isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, as_floats(values.data, what))
    elif hasattr(values, "toarray"):
        values = values.toarray()
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            # One layout, so that each function is compiled once.
            return np.require(array, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a rectangular array of numbers: {error}.") from None
    found = "text" if array.dtype.kind in "US" else array.dtype.name
    raise InputError(f"{what} must hold real numbers, not {found}.")


def as_matrix(x: Any) -> Floats:
    """Observations as rows × features, with at least one of each."""
    matrix = as_floats(x, "The data")
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"The data must have rows and columns, but its shape is {matrix.shape}.")
    return matrix


def ids_of(values: object) -> Ids | None:
    """The row identifiers of a pandas object. Bare arrays have none."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        return None
    return tuple(map(str, values.index.tolist()))


def names_rows(values: object, ids: Ids | None) -> bool:
    """Whether `values` has an entry for each row, under an index that uses some of `ids`."""
    if ids is None or not isinstance(values, pd.DataFrame | pd.Series):
        return False
    if len(values) != len(ids) or isinstance(values.index, pd.RangeIndex):
        return False
    return not set(ids).isdisjoint(ids_of(values) or ())


def rows_by_id(values: Any, ids: Ids | None, what: str) -> Any:
    """The entries of a Series or DataFrame in the order of `ids`. Anything else stays as it is."""
    own = ids_of(values)
    if ids is None or own is None or own == ids:
        return values
    if len(set(own)) < len(own):
        raise InputError(f"{what} repeats identifiers.")
    rows = pd.Index(own).get_indexer(pd.Index(ids))
    if (rows < 0).any():
        raise InputError(f"{what} has no entry for {listing(np.array(ids)[rows < 0])}.")
    return values.iloc[rows]
