"""Heinze's test, which permutes survival but leaves each cluster its own follow-up.

Reconstructed from the description of Rappoport and Shamir's use of it.
"""

from dataclasses import dataclass

import numpy as np

from omiparity.core.arrays import Bools, Floats, Ints
from omiparity.scores.followup import FollowUp
from omiparity.scores.resampling import Codes, Draw, key_of
from omiparity.scores.risk import stratified_risk


@dataclass(frozen=True)
class _Stratum:
    """Times are ranks from 0. A draw beyond a curve's end is one past the last rank."""

    slot: Ints
    event: Bools
    codes: Codes
    survival: Floats
    follow_up: dict[int, Floats]

    def resample(self, rng: np.random.Generator, count: int) -> tuple[Ints, Bools, Codes]:
        shape, last = (count, len(self.slot)), len(self.survival) - 1
        death, censoring = np.tile(self.slot, (2, count, 1))
        death[:, ~self.event] = _beyond(self.survival, self.slot[~self.event], rng, count)
        death = rng.permuted(death, axis=1)
        for cluster, curve in self.follow_up.items():
            died = self.event & (self.codes == cluster)
            # Censoring on the day of a death comes after it, so that day is still possible.
            censoring[:, died] = _beyond(curve, self.slot[died] - 1, rng, count)
        censoring = np.minimum(censoring, last)
        slot, event = np.minimum(death, censoring), death <= censoring
        order = np.argsort((last - slot).astype(np.min_scalar_type(last)), axis=1, kind="stable")
        flat = order + shape[1] * np.arange(count)[:, None]
        return slot.take(flat), event.take(flat), self.codes[order]


def conditional_draw(patients: FollowUp, codes: Codes, rho: float, seed: int) -> Draw:
    strata = [
        _stratum(patients.time[one], patients.event[one], codes[one]) for one in patients.strata
    ]

    def draw(first: int, count: int) -> Floats:
        rng = np.random.default_rng(int(key_of(seed, 2, first)))
        slots, events, labels = zip(*(one.resample(rng, count) for one in strata), strict=True)
        risk = stratified_risk(list(slots), list(events), rho)
        return risk.statistics(np.hstack(labels), len(patients.clusters))

    return draw


def _stratum(time: Floats, event: Bools, codes: Codes) -> _Stratum:
    times, slot = np.unique(time, return_inverse=True)

    def curve(members: Bools, ended: Bools, deaths_leave_first: bool) -> Floats:
        leaving = np.bincount(slot[members], minlength=len(times))
        ending = np.bincount(slot[members & ended], minlength=len(times))
        at_risk = np.cumsum(leaving[::-1])[::-1] - deaths_leave_first * (leaving - ending)
        return np.cumprod(1 - ending / np.maximum(at_risk, 1), dtype=np.float64)

    follow_up = {int(one): curve(codes == one, ~event, True) for one in np.unique(codes)}
    return _Stratum(slot, event, codes, curve(codes >= 0, event, False), follow_up)


def _beyond(curve: Floats, after: Ints, rng: np.random.Generator, count: int) -> Ints:
    """Draws from a Kaplan–Meier curve, given that each exceeds its rank in `after`."""
    remaining = np.append(1.0, curve)[after + 1] * (1 - rng.random((count, len(after))))
    return np.asarray(np.searchsorted(-curve, -remaining, side="right"), np.int64)
