"""Simulated cohorts, and studies of given labels that run in this process."""

from pathlib import Path

import numpy as np
import pandas as pd

import omiparity as op
from omiparity.core.results import Record, Results, Status
from omiparity.reports.leaders import leader_headlines
from omiparity.scores.alignment import samples_in
from omiparity.scores.declaration import Run
from omiparity.scores.settings import ScoreSettings
from omiparity.scores.summary import score_run
from omiparity.study.comparing import compare_methods

QUICK = ScoreSettings(n_resamples=999, n_subsamples=0)


def simulated(seed, n=200, hazard_ratio=3.0, age_effect=0.02):
    """Two subtypes that differ in survival and grade, and that each view shows only faintly."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"c{seed}-{row}" for row in range(n)])
    subtype, age = rng.integers(2, size=n), rng.normal(60, 10, n).round(1)
    death = rng.exponential(size=n) / hazard_ratio**subtype / np.exp(age_effect * (age - 60))
    lost = rng.exponential(1.5, n)
    survival = pd.DataFrame({"time": np.minimum(death, lost), "event": 1 * (death <= lost)}, ids)
    grade = np.where(rng.random(n) < 0.3 + 0.4 * subtype, "high", "low")
    clinical = pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], n), "grade": grade}, ids)
    views = {
        name: pd.DataFrame(rng.normal(size=(n, 5)) + 0.3 * subtype[:, None], ids).add_prefix(name)
        for name in ("rna", "protein")
    }
    return op.Dataset(f"cohort {seed}", views, survival, clinical), pd.Series(subtype + 1, ids)


def scrambled(labels, share, rng):
    """A copy in which a `share` of the patients get the label of a random patient."""
    drawn = pd.Series(rng.permutation(labels.to_numpy()), labels.index)
    return labels.mask(rng.random(len(labels)) < share, drawn)


def record_of(dataset, method, labels, params=None, seed=1, settings=QUICK, shown_only=False):
    record = Record(
        key="", dataset=dataset.name, view="all", method=method, params=params or {}, seed=seed
    )
    if labels is None:
        record.status = Status.ERROR
        return record
    run = Run(
        labels=labels,
        n_unassigned=len(samples_in(dataset, "all")) - len(labels),
        dataset=dataset,
        settings=settings,
        seed=seed,
        data=dataset.joined,
        shown_only=shown_only,
    )
    found = score_run(run)
    record.ids, record.labels = labels.index.tolist(), labels.tolist()
    record.scores, record.details = found.columns, found.details
    return record


def compared(datasets, records, settings=QUICK):
    by_name = {one.name: one for one in datasets}
    manifest = {"datasets": by_name, "study": {"datasets": [], "methods": []}, "timed": False}
    bare = Results(Path(), manifest, records, {})
    return Results(Path(), bare.manifest, records, compare_methods(bare, by_name, settings, 1))


def study_of(dataset, labelings, settings=QUICK):
    records = [record_of(dataset, *one, settings=settings) for one in labelings.items()]
    return compared([dataset], records, settings)


def leaders(results):
    """The methods that are named, by score."""
    return {row["score"]: row["best"] for row in results.comparison["leaders"] if row["leads"]}


def ranks(results, score="logrank_pvalue", track="own k"):
    rows = results.table("ranks").query("score == @score and track == @track")
    return dict(zip(rows["method"], rows["rank"], strict=True))


def sentences(results):
    return dict(leader_headlines(results))
