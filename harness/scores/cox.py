"""Cox's model with Efron's rule for ties, as ``coxph`` fits it, for many data sets at once.

A resampling test fits thousands of models with one design, which lifelines would do one by one.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from omiparity.core.arrays import Bools, Floats, Ints

_MOST_STEPS = 60
_CONVERGED = 1e-10  # the gain in twice the log-likelihood that a further step promises
_RIDGE = 1e-11  # leaves a coefficient that the data do not determine where it is


@dataclass(frozen=True)
class RiskSets:
    """One stratum in each of several data sets, from the last time to the first.

    A death's risk set is the first `after` patients. Those from `before` on die with it, and
    Efron's rule counts `share` of them.
    """

    x: Floats  # data sets × patients × terms
    event: Bools
    present: Bools
    before: Ints
    after: Ints
    share: Floats

    @classmethod
    def of(cls, x: Floats, slot: Ints, event: Bools, present: Bools | None = None) -> "RiskSets":
        """`slot` holds times as ranks from 0, data sets × patients. Only the `present` count."""
        present = np.ones(slot.shape, bool) if present is None else present
        key = 2 * (slot.max() - slot) + (event & present)
        order = np.argsort(key.astype(np.min_scalar_type(key.max())), axis=1, kind="stable")
        key, n = np.take_along_axis(key, order, axis=1), slot.shape[1]
        index = np.arange(n)
        starts = np.where(np.diff(key, prepend=-1) != 0, index, 0)
        ends = np.where(np.diff(key, append=-1) != 0, index + 1, n)
        before = np.maximum.accumulate(starts, axis=1)
        after = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
        share = (index + 1 - before) / (after - before)
        present = np.take_along_axis(present, order, axis=1)
        return cls(x.take(order, axis=0), key % 2 == 1, present, before, after, share)

    def take(self, rows: Ints) -> "RiskSets":
        return RiskSets(*(getattr(self, one.name)[rows] for one in fields(self)))

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """The log partial likelihood, its gradient and the information of each data set."""
        count, n, n_terms = self.x.shape
        predictor = (self.x @ coefficients[:, :, None])[:, :, 0]
        predictor -= predictor.max(axis=1, keepdims=True)
        risk = np.exp(np.maximum(predictor, -300)) * self.present
        weighted = risk[:, :, None] * self.x
        totals, moments = np.zeros((count, n + 1)), np.zeros((count, n + 1, n_terms))
        np.cumsum(risk, axis=1, out=totals[:, 1:])
        np.cumsum(weighted, axis=1, out=moments[:, 1:])
        offsets = (n + 1) * np.arange(count)[:, None]
        before, after = self.before + offsets, self.after + offsets
        at_risk = (1 - self.share) * totals.take(before) + self.share * totals.take(after)
        at_risk[~self.event] = 1
        tied = self.event * self.share / at_risk
        untied = self.event / at_risk - tied
        steps = np.bincount(before.ravel(), untied.ravel(), totals.size)
        steps += np.bincount(after.ravel(), tied.ravel(), totals.size)
        hazard = np.cumsum(steps.reshape(totals.shape)[:, :0:-1], axis=1)[:, ::-1]
        flat = moments.reshape(totals.size, n_terms)
        means = untied[:, :, None] * flat.take(before, axis=0)
        means += tied[:, :, None] * flat.take(after, axis=0)
        loglik = (self.event * predictor - np.log(at_risk)).sum(axis=1)
        gradient = ((self.event - risk * hazard)[:, None, :] @ self.x)[:, 0]
        information = (hazard[:, :, None] * weighted).transpose(0, 2, 1) @ self.x
        return loglik, gradient, information - means.transpose(0, 2, 1) @ means


def derivatives(strata: list[RiskSets], coefficients: Floats) -> tuple[Floats, Floats, Floats]:
    parts = zip(*(one.derivatives(coefficients) for one in strata), strict=True)
    loglik, gradient, information = (np.sum(part, axis=0) for part in parts)
    return loglik, gradient, information


def newton_step(gradient: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The step, and the score statistic: the gain in twice the log-likelihood that it promises."""
    scale = 1 + np.abs(np.trace(information, axis1=1, axis2=2))
    ridge = _RIDGE * scale[:, None, None] * np.eye(gradient.shape[1])
    step = np.linalg.solve(information + ridge, gradient[:, :, None])[:, :, 0]
    return step, (step * gradient).sum(axis=1)


def fit_cox(
    strata: list[RiskSets],
    start: Floats,
    n_free: int,
    is_enough: Callable[[Ints, Floats, Floats], Bools] | None = None,
) -> tuple[Floats, Floats]:
    """The coefficients and log-likelihood of each data set. Only the first `n_free` terms move.

    A coefficient with no finite estimate grows until the likelihood stops rising. A fit also ends
    where ``is_enough(data sets, log-likelihoods, promised gains)``.
    """
    count = len(strata[0].x)
    coefficients = np.array(np.broadcast_to(start, (count, start.shape[-1])))
    loglik, steps = np.full(count, -np.inf), np.zeros(coefficients.shape)
    rows = np.arange(count)
    for _ in range(_MOST_STEPS):
        trial = coefficients[rows] + steps[rows]
        reached, gradient, information = derivatives(strata, trial)
        step, gain = newton_step(gradient[:, :n_free], information[:, :n_free, :n_free])
        rose = reached >= loglik[rows] - _CONVERGED
        coefficients[rows[rose]], loglik[rows[rose]] = trial[rose], reached[rose]
        # A tiny cluster's first step can overshoot by hundreds.
        longest = np.abs(step).max(axis=1, initial=5.0, keepdims=True)
        steps[rows[rose], :n_free] = (5 * step / longest)[rose]
        steps[rows[~rose]] /= 2
        done = gain < _CONVERGED
        if is_enough is not None:
            done |= is_enough(rows, reached, gain)
        going_on = np.flatnonzero(~(rose & done))
        if not len(going_on):
            break
        if len(going_on) < len(rows):
            rows, strata = rows[going_on], [one.take(going_on) for one in strata]
    return coefficients, loglik


def concordant_pairs(time: Floats, event: Bools, predictor: Floats) -> tuple[float, int]:
    """Harrell's pairs, as ``concordance`` counts them: those in order (a tie is ½), and all."""
    agreeing, total = 0.0, 0
    deaths = np.flatnonzero(event)
    for block in np.array_split(deaths, 1 + len(deaths) * len(time) // 2**20):
        outlived = (time > time[block, None]) | ((time == time[block, None]) & ~event)
        order = np.sign(predictor[block, None] - predictor)
        agreeing += float((order[outlived] + 1).sum() / 2)
        total += int(outlived.sum())
    return agreeing, total
