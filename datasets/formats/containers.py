"""Binary files and objects in memory, each read by its own library."""

import warnings
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.arrays import as_floats
from omiparity.core.errors import InputError, listing, unknown_name
from omiparity.core.memory import require_values_fit
from omiparity.datasets.cells import as_text, find_notation
from omiparity.datasets.errors import choose
from omiparity.datasets.layout import Row, find_layout
from omiparity.datasets.settings import Reading
from omiparity.datasets.table import (
    HEAD_ROWS,
    TEXT_COPIES,
    Table,
    from_frame,
    from_rows,
    matrix_table,
    numeric_body,
)


def _library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"reading this format needs {module}. Install omiparity's extra [{extra}]."
        ) from None


def read_object(value: Any, reading: Reading, *, numeric: bool) -> Table:
    """Read a DataFrame, Series, array, sparse matrix or AnnData, or one among named ones."""
    if hasattr(value, "obs_names") and hasattr(value, "layers"):
        return _read_anndata(value, reading, numeric=numeric)
    if isinstance(value, Mapping):
        if set(value) == {"exprs", "pData"} and reading.object is None:
            table = read_object(value["exprs" if numeric else "pData"], reading, numeric=numeric)
            table.notes.insert(0, "ExpressionSet")
            table.samples = "columns"
            return table
        name, chosen = _choose(_flattened(value), reading)
        table = read_object(chosen, reading.model_copy(update={"object": None}), numeric=numeric)
        table.notes.insert(0, f"object {name!r}")
        return table
    if hasattr(value, "toarray"):
        require_values_fit(value.shape[0] * value.shape[1])
        value = value.toarray()
    if isinstance(value, np.ma.MaskedArray):
        value = as_floats(value, "The matrix")
    if isinstance(value, pd.Series):
        value = value.to_frame("value" if value.name is None else value.name)
    elif isinstance(value, np.ndarray | pd.Categorical) and value.ndim in (1, 2):
        value = pd.DataFrame(value)
    if not isinstance(value, pd.DataFrame):
        kind = f"an array of {value.ndim} dimensions" if hasattr(value, "ndim") else type(value)
        raise InputError(f"it holds {getattr(kind, '__name__', kind)}, not a matrix or a table.")
    return from_frame(value, reading, numeric=numeric)


def _flattened(objects: Mapping[Any, Any]) -> dict[str, Any]:
    """Name the parts of nested lists as R does, ``outer$inner``."""
    flat: dict[str, Any] = {}
    for name, value in objects.items():
        if isinstance(value, Mapping) and set(value) != {"exprs", "pData"}:
            flat |= {f"{name}${inner}": part for inner, part in _flattened(value).items()}
        else:
            flat[str(name)] = value
    return flat


def _choose(objects: Mapping[str, Any], reading: Reading) -> tuple[str, Any]:
    if reading.object is not None:
        if reading.object not in objects:
            raise unknown_name("object", reading.object, objects)
        return reading.object, objects[reading.object]
    tables = [
        name
        for name, value in objects.items()
        if isinstance(value, Mapping) or (getattr(value, "ndim", 0) == 2 and min(value.shape) > 1)
    ] or list(objects)
    if len(tables) != 1:
        held = listing(map(repr, tables), limit=20) or "nothing"
        raise choose(f"it holds {held}.", "object", tables, "{} is the one to read")
    return tables[0], objects[tables[0]]


def _read_anndata(data: Any, reading: Reading, *, numeric: bool) -> Table:
    if not numeric:
        table = from_frame(data.obs, reading, numeric=False)
        table.notes.insert(0, "AnnData's obs")
        return table
    layers = [name for name in data.layers if name is not None]
    name = reading.object or "X"
    if name not in ("X", *layers):
        raise unknown_name("layer", name, ["X", *layers])
    require_values_fit(data.n_obs * data.n_vars)
    if name == "X" and data.X is None:
        raise InputError(f"it has no X. Set object to one of its layers: {listing(layers)}.")
    frame = data.to_df(None if name == "X" else name)
    if frame.index.equals(pd.RangeIndex(len(frame)).astype(str)):
        frame = frame.reset_index(drop=True)
    table = from_frame(frame, reading, numeric=True)
    table.notes.insert(0, f"AnnData's {name}")
    table.samples = "rows"
    return table


def _read_h5ad(path: Path, reading: Reading, *, numeric: bool) -> Table:
    # Backed, so that a matrix past the limit is refused before it is loaded.
    data = _library("anndata", "h5ad").read_h5ad(path, backed="r")
    try:
        require_values_fit(data.n_obs * data.n_vars if numeric else 0)
        return _read_anndata(data.to_memory() if numeric else data, reading, numeric=numeric)
    finally:
        data.file.close()


def _read_workbook(path: Path, reading: Reading, *, numeric: bool) -> Table:
    with _library("python_calamine", "excel").CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        wanted = reading.sheet
        if isinstance(wanted, int):
            wanted = names[wanted - 1] if 1 <= wanted <= len(names) else str(wanted)
        if wanted is not None and wanted not in names:
            raise unknown_name("sheet", wanted, names)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([wanted] if wanted else names)
        ]
        sheets = [sheet for sheet in sheets if sheet.height]
        sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
        if len(sheets) != 1:
            held = listing((repr(sheet.name) for sheet in sheets), limit=20)
            text = f"it has the sheets {held}." if held else "it is empty."
            raise choose(text, "sheet", [sheet.name for sheet in sheets], "{} holds the table")
        (sheet,) = sheets
        require_values_fit((sheet.total_height + 1) * (sheet.total_width + 1), TEXT_COPIES)
        grid = sheet.to_python(skip_empty_area=False)
    numbered = list(enumerate(grid, start=1))
    # Numbers that were typed as text follow the writer's habits, as those of a text file do.
    texts = (
        (line, as_text(cell))
        for line, cells in numbered
        for cell in cells[1:]
        if not isinstance(cell, float) or cell.is_integer()
    )
    notation = find_notation(texts, "\t", reading)
    rows = [Row(line, list(map(notation.text, cells))) for line, cells in numbered]
    if numeric:
        layout = find_layout(rows[: (reading.skip or 0) + HEAD_ROWS], reading, numeric=True)
        table = matrix_table(numeric_body(rows, layout, notation), layout, notation)
    else:
        table = from_rows(rows, reading, "\t", notation)
    table.notes.insert(0, f"sheet {sheet.name!r}")
    return table


def _read_parquet(path: Path, reading: Reading, *, numeric: bool) -> Table:
    sizes = import_module("pyarrow.parquet").read_metadata(path)
    require_values_fit(sizes.num_rows * sizes.num_columns)
    table = from_frame(pd.read_parquet(path), reading, numeric=numeric)
    table.notes.insert(0, "Parquet")
    return table


def _read_npy(path: Path, reading: Reading, *, numeric: bool) -> Table:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    require_values_fit(mapped.size)
    return read_object(np.array(mapped), reading, numeric=numeric)


def _read_r(path: Path, reading: Reading, *, numeric: bool) -> Table:
    rdata = _library("rdata", "rdata")

    def data_frame(columns: Any, attributes: Mapping[str, Any]) -> Any:
        names = pd.Index(attributes["names"])
        if names.has_duplicates:
            # The library would keep only the last of each.
            raise InputError(
                f"a data frame repeats column names: {listing(names[names.duplicated()])}."
            )
        return rdata.conversion.DEFAULT_CLASS_MAP["data.frame"](columns, attributes)

    def factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
        numbers = np.ma.filled(getattr(codes, "values", codes), 0)
        values = pd.Categorical.from_codes(
            np.nan_to_num(numbers).astype(int) - 1, pd.Index(map(str, attributes["levels"]))
        )
        return pd.Series(values, attributes["names"]) if "names" in attributes else values

    def dist(*_: Any) -> None:
        raise InputError("it holds a dist object. Save as.matrix() of it.")

    constructors = {"data.frame": data_frame, "factor": factor, "dist": dist}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")
        try:
            parsed = rdata.parser.parse_file(path, extension=path.suffix.lower())
            value = rdata.conversion.convert(parsed, constructors)
        except NotImplementedError as error:
            raise InputError(
                f"it cannot be read without R ({error}). In R, save the matrix or the data frame "
                "alone with saveRDS()."
            ) from None
    table = read_object(_from_r(value), reading, numeric=numeric)
    table.notes.insert(0, "R data")
    return table


def _from_r(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _from_r(part) for name, part in value.items()}
    if isinstance(value, SimpleNamespace) and hasattr(value, "assayData"):
        # An environment that is not hashed keeps its variables in its frame.
        assays = getattr(value.assayData, "frame", None) or value.assayData
        return {"exprs": _from_r(assays["exprs"]), "pData": value.phenoData.data}
    if hasattr(value, "to_pandas") and value.ndim in (1, 2):
        value = value.to_pandas().rename_axis(index=None)
        return value.rename_axis(columns=None) if value.ndim == 2 else value
    return value


def _read_matlab(path: Path, reading: Reading, *, numeric: bool) -> Table:
    variables = load_matlab(path)
    texts = {name: value for name, value in variables.items() if isinstance(value, list)}
    name, values = _choose({k: v for k, v in variables.items() if k not in texts}, reading)
    if hasattr(values, "toarray"):
        require_values_fit(values.shape[0] * values.shape[1])
        values = values.toarray()
    if values.ndim not in (1, 2):
        raise InputError(f"{name!r} has {values.ndim} dimensions, not 2.")
    frame, notes = pd.DataFrame(values), [f"MATLAB variable {name!r}"]
    if isinstance(reading.id_column, str):
        if reading.id_column not in texts:
            raise unknown_name("list of names", reading.id_column, texts)
        if len(texts[reading.id_column]) not in frame.shape:
            raise InputError(f"{reading.id_column!r} is as long as neither side of {name!r}.")
    for axis, side in enumerate(["rows", "columns"] if reading.id_column is not False else []):
        fitting = [other for other, names in texts.items() if len(names) == frame.shape[axis]]
        if reading.id_column in fitting:
            fitting = [str(reading.id_column)]
        if len(fitting) > 1:
            raise InputError(f"any of {listing(fitting)} may name its {side}. Set id_column.")
        if fitting:
            frame = frame.set_axis(texts[fitting[0]], axis="columns" if axis else "index")
            notes.append(f"{side} named by {fitting[0]!r}")
    table = from_frame(frame, reading.model_copy(update={"id_column": False}), numeric=numeric)
    table.notes[:0] = notes
    return table


def load_matlab(path: Path) -> dict[str, Any]:
    """The variables of a MAT file, as numeric arrays and lists of names.

    The parts of structures and cell arrays are named ``outer$inner`` and ``outer$1``.
    """
    from scipy.io.matlab import loadmat, matfile_version

    if matfile_version(str(path))[0] == 2:
        held = _library("mat73", "matlab").loadmat(path)
    else:
        # SciPy has this option from 1.15 on, and means to change its default.
        sparse: Any = {"spmatrix": False} if "spmatrix" in signature(loadmat).parameters else {}
        held = loadmat(str(path), simplify_cells=True, **sparse)
    parts = {name: _from_matlab(value) for name, value in held.items() if not name.startswith("__")}
    return {name: value for name, value in _flattened(parts).items() if value is not None}


def _from_matlab(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _from_matlab(part) for name, part in value.items()}
    is_array = getattr(value, "ndim", 0) > 0
    if is_array and value.dtype.kind in "biuf":
        return value
    if not (isinstance(value, list) or is_array):
        return None
    parts = [part[0] if isinstance(part, list) and len(part) == 1 else part for part in value]
    if all(isinstance(part, str) for part in parts):
        return [as_text(part) for part in parts]
    return {number: _from_matlab(part) for number, part in enumerate(parts, start=1)}


READERS: dict[str, Callable[..., Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _read_workbook),
    **dict.fromkeys([".parquet", ".pq"], _read_parquet),
    **dict.fromkeys([".rds", ".rda", ".rdata"], _read_r),
    ".h5ad": _read_h5ad,
    ".mat": _read_matlab,
    ".npy": _read_npy,
}
