"""Places in a condensed vector of pairs, which R's ``dist`` and SciPy's ``pdist`` share."""

import numpy as np

from omiparity.core.compiled import inlined


@inlined
def pair_offset(n: int, row: int) -> int:
    """The pair (`row`, `other`) with row < other stands at ``pair_offset(n, row) + other``."""
    return ((row * (2 * n - row - 3)) >> 1) - 1


def pair_at(n: int, place: int) -> tuple[int, int]:
    """The two rows, counted from 0, of the pair at `place`."""
    ends = np.cumsum(np.arange(n - 1, 0, -1))
    row = int(np.searchsorted(ends, place, side="right"))
    return row, int(n - (ends[row] - place))
