"""What a paper says of each data set: its patients, events, follow-up and preparation."""

from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.dataset import Dataset
from omiparity.core.results import ALL_VIEWS
from omiparity.datasets.cohorts.catalogue import COHORTS
from omiparity.datasets.declaration import DatasetSpec
from omiparity.scores.alignment import samples_in
from omiparity.scores.followup import life_table

_IN_DAYS = ("acc", *COHORTS)


def summarise_cohort(dataset: Dataset, spec: DatasetSpec) -> dict[str, Any]:
    samples = samples_in(dataset, ALL_VIEWS)
    in_every_view = np.all([samples.isin(view.index) for view in dataset.views.values()], axis=0)
    summary = {
        "samples": samples.tolist(),
        "n_complete": in_every_view.sum(),
        "kernels": dataset.kernels,
        "preprocessing": dataset.preprocessing,
    }
    if dataset.survival is None:
        return summary
    has_own_times = spec.survival is not None and spec.survival.origin
    known_unit = "days" if spec.builtin in _IN_DAYS and not has_own_times else None
    return summary | {
        "n_survival": len(dataset.survival),
        "n_events": dataset.survival["event"].sum(),
        "follow_up": median_follow_up(dataset.survival),
        "time_unit": spec.time_unit or known_unit,
    }


def median_follow_up(survival: pd.DataFrame) -> float:
    """By reverse Kaplan–Meier, with the median of R's ``survfit``. Infinite if not reached."""
    is_censored = survival["event"].to_numpy() == 0
    times, _, censored, followed = life_table(survival["time"].to_numpy(np.float64), is_censored)
    times, followed = times[censored > 0], followed[censored > 0]
    at_half, below_half = times[followed < 0.5 + 1e-9], times[followed < 0.5 - 1e-9]
    if len(at_half) == 0:
        return np.inf
    # A curve that rests on one half has its median midway to the next step.
    return float((at_half[0] + below_half[0]) / 2 if len(below_half) else at_half[0])
