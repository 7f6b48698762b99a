"""Each row's nearest neighbours, with a fixed rule for ties."""

import numpy as np

from omiparity.core.arrays import Bools, Floats


def nearest(gaps: Floats, count: int) -> Bools:
    """Marks the `count` smallest entries of each row, the earlier of equal ones first."""
    limit = np.partition(gaps, count - 1, axis=1)[:, count - 1, None]
    marks = np.asarray(gaps <= limit)
    for row in np.flatnonzero(marks.sum(axis=1) > count):
        excess = marks[row].sum() - count
        marks[row, np.flatnonzero(gaps[row] == limit[row])[-excess:]] = False
    return marks
