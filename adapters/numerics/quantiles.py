"""R's default ``quantile``, to the last bit."""

import numpy as np

from omiparity.core.arrays import Floats


def sorted_quantiles(ordered: Floats, probabilities: Floats) -> Floats:
    """Type 7 quantiles of sorted values. numpy's differ in rounding, which moves cut points."""
    position = 1 + (len(ordered) - 1) * probabilities
    share = position - np.floor(position)
    below = ordered[np.floor(position).astype(np.int64) - 1]
    above = ordered[np.ceil(position).astype(np.int64) - 1]
    return np.where(below == above, below, (1 - share) * below + share * above)
