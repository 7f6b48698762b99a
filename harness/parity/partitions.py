"""Compares partitions up to the order of their labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from omiparity.core.arrays import Ints
from omiparity.core.verdict import Verdict
from omiparity.parity.fields import FieldResult, as_array, compare_elements, differs

LABEL_ORDER = "label order"
_LARGEST_TABLE = 4_000_000


def compare_partitions(name: str, port: Any, reference: Any) -> FieldResult:
    plain = compare_elements(name, port, reference, 0.0)
    if plain.verdict.passes or plain.place is None:
        return plain
    ours, theirs = (pd.factorize(as_array(side)[0].ravel())[0] for side in (port, reference))
    if ((ours < 0) != (theirs < 0)).any():
        return plain
    if (ours == theirs).all():
        return FieldResult(name, Verdict.EQUIVALENT, freedom=LABEL_ORDER)
    moved = _moved_rows(ours + 1, theirs + 1)
    detail = f"{len(moved)} of {len(ours)} rows are in another cluster, first row {moved[0] + 1}"
    if ours.max() != theirs.max():
        detail += f"; there are {ours.max() + 1} clusters, and R has {theirs.max() + 1}"
    return differs(name, detail, difference=len(moved) / len(ours), place=int(moved[0]))


def _moved_rows(ours: Ints, theirs: Ints) -> NDArray[np.intp]:
    """The fewest rows that must change cluster for the partitions to agree."""
    shape = ours.max() + 1, theirs.max() + 1
    if shape[0] * shape[1] > _LARGEST_TABLE:
        return np.flatnonzero(ours != theirs)
    table = np.zeros(shape)
    np.add.at(table, (ours, theirs), 1)
    from scipy.optimize import linear_sum_assignment  # slow to load

    rows, columns = linear_sum_assignment(table, maximize=True)
    partner = np.full(shape[0], -1)
    partner[rows] = columns
    return np.flatnonzero(partner[ours] != theirs)


def in_reference_order(per_cluster: Any, port_labels: Any, reference_labels: Any) -> Any:
    """Reorder a port's rows, one for each of its clusters, as the reference numbers them."""
    rows = as_array(per_cluster)[0]
    ours, theirs = (_rows_of(labels, len(rows)) for labels in (port_labels, reference_labels))
    if ours is None or theirs is None:
        return per_cluster
    order = np.full(len(rows), -1)
    order[theirs] = ours
    order[order < 0] = np.setdiff1d(np.arange(len(rows)), ours)  # clusters without members
    return rows[order]


def _rows_of(labels: Any, k: int) -> Ints | None:
    values = as_array(labels)[0].ravel()
    rank, distinct = pd.factorize(values, sort=True)
    if (rank < 0).any():
        return None
    if len(distinct) == k:
        return rank.astype(np.int64)
    if values.dtype == object:
        return None
    rows = values - (values.min() > 0)
    return rows.astype(np.int64) if np.isin(rows, np.arange(k)).all() else None
