"""How each cluster survives: Kaplan–Meier curves, medians and hazard ratios."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.errors import RefusalError, unknown_name
from omiparity.scores.followup import FollowUp, follow_up, life_table

_RATIO_COLUMNS = {
    "exp(coef)": "hazard_ratio",
    "exp(coef) lower 95%": "hazard_ratio_low",
    "exp(coef) upper 95%": "hazard_ratio_high",
}


def kaplan_meier(
    time: Any, event: Any, labels: Any, *, strata: Any = None, horizon: float | None = None
) -> list[dict[str, Any]]:
    """The steps of each cluster's curve, for drawing.

    The arguments are those of :func:`logrank`. Strata are pooled, and only choose the patients.

    Returns
    -------
    list of dict
        ``cluster`` and ``n``; and for each distinct ``time``, the number ``at_risk`` just before
        it, its ``events`` and ``censored``, and the ``survival`` just after it.
    """
    patients = follow_up(time, event, labels, strata, horizon)
    curves = []
    for code, cluster in enumerate(patients.clusters):
        members = patients.codes == code
        times, at_risk, events, alive = life_table(patients.time[members], patients.event[members])
        curves.append(
            {
                "cluster": cluster,
                "n": int(at_risk[0]),
                "time": times,
                "at_risk": at_risk,
                "events": events,
                "censored": -np.diff(at_risk, append=0) - events,
                "survival": alive,
            }
        )
    return curves


def cluster_survival(
    time: Any,
    event: Any,
    labels: Any,
    *,
    strata: Any = None,
    horizon: float | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Each cluster's median survival and Cox hazard ratio, with 95% intervals, from lifelines.

    Parameters
    ----------
    time, event, labels, strata, horizon
        As in :func:`logrank`.
    reference : optional
        The cluster whose hazard is 1. By default the largest one that has an event.

    Returns
    -------
    DataFrame
        One row per cluster. A median that is not reached is infinite. A ratio that has no finite
        estimate is missing, and ``note`` says why.
    """
    from lifelines import KaplanMeierFitter
    from lifelines.utils import median_survival_times

    patients = follow_up(time, event, labels, strata, horizon)
    if not patients.event.any():
        raise RefusalError("There are no events: every patient is censored.")
    rows = []
    for code in range(len(patients.clusters)):
        members = patients.codes == code
        curve = KaplanMeierFitter().fit(patients.time[members], patients.event[members])
        low, high = np.ravel(median_survival_times(curve.confidence_interval_))
        rows.append(
            (members.sum(), patients.event[members].sum(), curve.median_survival_time_, low, high)
        )
    table = pd.DataFrame(rows, columns=["n", "events", "median", "median_low", "median_high"])
    if reference is None:
        base = int(np.argmax(table["n"] * (table["events"] > 0)))
    elif reference in patients.clusters:
        base = patients.clusters.index(reference)
    else:
        raise unknown_name("reference cluster", reference, map(str, patients.clusters))
    table = table.join(_hazard_ratios(patients, base))
    return table.set_axis(pd.Index(patients.clusters, name="cluster"))


def _hazard_ratios(patients: FollowUp, base: int) -> pd.DataFrame:
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    k = len(patients.clusters)
    table = pd.DataFrame(np.nan, range(k), list(_RATIO_COLUMNS.values()))
    table["note"] = "no finite estimate: it has no deaths, or none that overlap the reference's"
    table.loc[base, "hazard_ratio"], table.loc[base, "note"] = 1.0, "reference"
    finite = _comparable(patients, base)
    others = [int(code) for code in finite if code != base]
    if not others:
        return table
    frame = pd.DataFrame({f"c{code}": 1.0 * (patients.codes == code) for code in others})
    stratum = np.repeat(np.arange(len(patients.strata)), np.diff(patients.bounds))
    frame = frame.assign(time=patients.time, event=patients.event, stratum=stratum)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its guesses at separation, which is ruled out above
        try:
            model = CoxPHFitter(strata=["stratum"]).fit(
                frame[np.isin(patients.codes, finite)],
                "time",
                "event",
                fit_options={"precision": 1e-10, "r_precision": 1e-14},
            )
        except ConvergenceError:
            table.loc[others, "note"] = "the Cox model did not converge"
            return table
    table.loc[others, list(_RATIO_COLUMNS.values())] = model.summary[
        list(_RATIO_COLUMNS)
    ].to_numpy()
    table.loc[others, "note"] = ""
    return table


def _comparable(patients: FollowUp, base: int) -> Any:
    """The clusters whose ratio to `base` is finite: chains of deaths at risk lead both ways."""
    from scipy.sparse.csgraph import connected_components

    k = len(patients.clusters)
    dies_beside = np.zeros((k, k), bool)
    for one in patients.strata:
        time, event, codes = patients.time[one], patients.event[one], patients.codes[one]
        first_death, last_seen = np.full(k, np.inf), np.full(k, -np.inf)
        np.minimum.at(first_death, codes[event], time[event])
        np.maximum.at(last_seen, codes, time)
        dies_beside |= first_death[:, None] <= last_seen
    component = connected_components(dies_beside, connection="strong")[1]
    return np.flatnonzero(component == component[base])
