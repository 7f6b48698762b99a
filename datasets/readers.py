"""Read one table. ``docs/inputs.md`` lists the formats and the settings."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from omiparity.datasets.clinical import extract_clinical, extract_labels
from omiparity.datasets.errors import asking_all
from omiparity.datasets.identifiers import undo_r_spelling
from omiparity.datasets.matrices import orient_matrices
from omiparity.datasets.settings import (
    ClinicalReading,
    LabelReading,
    MatrixReading,
    Reading,
    SurvivalReading,
)
from omiparity.datasets.sources import read_table
from omiparity.datasets.survival import extract_survival
from omiparity.datasets.table import Table


def read_matrix(source: Any, *, match: Iterable[Any] = (), **settings: Any) -> pd.DataFrame:
    """Read a numeric matrix, with one row for each sample.

    Parameters
    ----------
    source : path, DataFrame, array, AnnData or MuData
    match : iterable of str, optional
        Samples of another table. Whichever axis holds them becomes the rows.
    **settings
        Such as ``samples="columns"``, ``encoding="cp1252"`` or ``sheet="RNA"``.

    Returns
    -------
    DataFrame
        Doubles, indexed by identifier. ``attrs["notes"]`` says how the source was read.

    Raises
    ------
    InputError
        If the source is broken or ambiguous. The message names the setting that settles it.
    """
    known = [str(one) for one in match]

    def orient(table: Table, reading: MatrixReading) -> None:
        orient_matrices([(table, reading)], known)

    table = _read(source, MatrixReading.of(settings), orient)
    if known and (restored := undo_r_spelling([known, list(map(str, table.frame.index))])):
        table.frame = table.frame.rename(index=restored)
    return table.frame


def read_survival(source: Any, **settings: Any) -> pd.DataFrame:
    """Read a survival table. Patients without a time or a status are left out.

    Parameters
    ----------
    source : path, DataFrame or AnnData
    **settings
        Such as ``time="PFI.time"``, ``event="censored"`` or ``event_values=[0]``.

    Returns
    -------
    DataFrame
        ``time``, in the file's unit, and ``event``, 1 for an event and 0 for a censored time.
        ``attrs["notes"]`` says how the source was read.
    """
    return _read(source, SurvivalReading.of(settings), extract_survival).frame


def read_clinical(source: Any, **settings: Any) -> pd.DataFrame:
    """Read clinical variables.

    Parameters
    ----------
    source : path, DataFrame or AnnData
    **settings
        Such as ``columns=["age", "stage"]`` or ``text_columns=["site"]``.

    Returns
    -------
    DataFrame
        Columns of doubles or of text. ``attrs["notes"]`` says how the source was read.
    """
    return _read(source, ClinicalReading.of(settings), extract_clinical).frame


def read_labels(source: Any, **settings: Any) -> "pd.Series[Any]":
    """Read cluster labels or known classes. Samples without a label are left out.

    Parameters
    ----------
    source : path, Series, DataFrame or AnnData
    **settings
        Such as ``column="subtype"``.

    Returns
    -------
    Series
        Whole numbers or text. ``attrs["notes"]`` says how the source was read.
    """
    return _read(source, LabelReading.of(settings), extract_labels).frame.iloc[:, 0]


def read_clusters(source: Any, **settings: Any) -> "pd.Series[Any]":
    """As :func:`read_labels`, without the samples marked −1, as DBSCAN marks its noise.

    Where there is only one other label, −1 is a cluster: the two are a sign.
    """
    labels = read_labels(source, **settings)
    unassigned = labels.astype(str) == "-1"
    if not unassigned.any() or labels.nunique() == 2:
        return labels
    clusters = labels[~unassigned]
    note = f"Samples marked −1 are in no cluster, and were left out ({unassigned.sum()})."
    clusters.attrs = {**labels.attrs, "notes": (*labels.attrs["notes"], note)}
    return clusters


def _read(source: Any, reading: Reading, extract: Callable[[Table, Any], None]) -> Table:
    def read(readings: Any) -> Table:
        table = read_table(source, readings[None], numeric=isinstance(reading, MatrixReading))
        extract(table, readings[None])
        return table

    table = asking_all(read, {None: reading})
    table.frame.attrs = {"notes": (table.note(),)}
    if reading.spelling:
        table.frame.attrs["spelling"] = reading.spelling
    return table
