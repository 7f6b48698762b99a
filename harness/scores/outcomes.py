"""Clinical columns that repeat the survival outcome, whatever their names."""

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ints
from omiparity.scores.agreements import cross_counts
from omiparity.scores.variables import without_missing

_FEWEST_PATIENTS = 10  # with fewer, a variable could mirror the outcome by chance
_MOST_COMPARED = 1000  # patients, whose pairs are counted
_LEAST_GAMMA = 0.95  # no measurement at diagnosis orders survival times so well
_LEAST_LAMBDA = 0.8
_MOST_STATES = 5


def outcome_columns(clinical: pd.DataFrame, survival: pd.DataFrame) -> list[str]:
    """The columns that hold the times on another scale or rounded, or that recode the events."""
    outcome = survival[["time", "event"]].dropna()
    found = []
    for name, column in clinical[clinical.index.isin(outcome.index)].items():
        values = without_missing(column)
        if len(values) < _FEWEST_PATIENTS:
            continue
        time, event = outcome.loc[values.index].to_numpy(np.float64).T
        is_time = values.dtype.kind == "f" and (
            _orders_the_times(values.to_numpy(), time) or _repeats_times(values.to_numpy(), time)
        )
        if is_time or _tells_the_events(pd.factorize(values)[0], pd.factorize(event)[0]):
            found.append(str(name))
    return found


def _orders_the_times(values: Floats, time: Floats) -> bool:
    """By Goodman and Kruskal's gamma, which ignores the ties that rounding makes."""
    step = 1 + len(values) // _MOST_COMPARED
    values, time = values[::step], time[::step]
    if len(values) - np.unique(values, return_counts=True)[1].max() < _FEWEST_PATIENTS / 2:
        return False
    with np.errstate(invalid="ignore"):
        pairs = np.sign(values[:, None] - values) * np.sign(time[:, None] - time)
    return bool(abs(np.nansum(pairs)) > _LEAST_GAMMA * np.nansum(np.abs(pairs)))


def _repeats_times(values: Floats, time: Floats) -> bool:
    """Another endpoint's time is, in any unit, the survival time of those without its event."""
    both = (time > 0) & (values > 0) & np.isfinite(values)
    ratios = pd.Series(np.log(values[both] / time[both])).round(2)
    if ratios.empty:
        return False
    alike = time[both][ratios == ratios.mode()[0]]
    spread_out = alike.max() > 2 * alike.min()
    return bool(spread_out and len(np.unique(alike)) >= max(len(time) / 3, _FEWEST_PATIENTS))


def _tells_the_events(states: Ints, event: Ints) -> bool:
    """By Goodman and Kruskal's lambda: the share of wrong guesses of the event that it spares."""
    table = cross_counts(states, event)
    blind = len(event) - table.sum(axis=0).max()
    informed = len(event) - table.max(axis=1).sum()
    if not blind or len(table) > _MOST_STATES:
        return False
    if blind < _FEWEST_PATIENTS:
        return len(table) == 2 and not informed
    return bool(blind - informed >= _LEAST_LAMBDA * blind)
