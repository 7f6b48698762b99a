"""Adachi's v (2017, PLoS ONE 12:e0179180). ``docs/genes.md`` has the formulas."""

import numpy as np

from omiparity.core.arrays import Floats


def v_values(values: Floats, form: int) -> Floats:
    """Transform each row of positive values. In the 2017 form a row's largest has no v."""
    order = np.argsort(-values, axis=1, kind="stable")
    ranked = np.take_along_axis(values, order, axis=1)
    log_ranks = np.log(np.arange(1, values.shape[1] + 1))
    centred = log_ranks - log_ranks.mean()
    with np.errstate(all="ignore"):
        means, totals = ranked.mean(axis=1, keepdims=True), ranked.sum(axis=1, keepdims=True)
        slopes = ((means - ranked) * centred).sum(axis=1, keepdims=True) / np.square(centred).sum()
        real = np.log(ranked[:, :1] / ranked) / log_ranks
        if form == 2020:
            real[:, 0] = [_zeta_root(rest) for rest in (ranked[:, 1:] / ranked[:, :1]).sum(axis=1)]
        log_imaginary = real * means / slopes + (np.log(totals) if form == 2020 else 0)
        v = np.empty_like(values)
        np.put_along_axis(v, order, np.log(ranked) / log_imaginary, axis=1)
    return v


def _zeta_root(excess: float) -> float:
    """The s above 1 at which ζ(s) − 1 is `excess`."""
    from scipy.optimize import brentq
    from scipy.special import zetac

    return float(brentq(lambda s: zetac(s) - excess, 1 + 1e-12, 1100.0, xtol=1e-15, maxiter=500))
