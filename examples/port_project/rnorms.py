"""Two of R's normalisations."""

import numpy as np

_NORMAL_CONSISTENCY = 1.4826


def scale(x):
    """``scale(x)``: each column centred, and divided by its standard deviation."""
    centred = x - np.nanmean(x, axis=0)
    degrees = np.maximum(np.isfinite(x).sum(axis=0) - 1, 1)
    with np.errstate(invalid="ignore"):
        return centred / np.sqrt(np.nansum(centred**2, axis=0) / degrees)


def robust_scores(x, limit=3):
    """Each column's distance from its median in MADs, and the outliers in each row."""
    centred = x - np.median(x, axis=0)
    spread = _NORMAL_CONSISTENCY * np.median(np.abs(centred), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = centred / spread
    return {"scores": scores, "spread": spread, "n_outliers": (np.abs(scores) > limit).sum(axis=1)}
