import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

import omiparity as op
from omiparity.adapters.fitting import as_method
from omiparity.scores.declaration import Run
from omiparity.scores.settings import ScoreSettings
from omiparity.scores.summary import score_run
from tests.scores.cohorts import cohort, score_labels, two_group_statistics
from tests.support import blobs

IDS = [f"p{row}" for row in range(60)]


def dataset(name="toy", seed=0):
    time, event, labels = cohort([30, 30], [1, 3], seed=seed)
    survival = pd.DataFrame({"time": time, "event": event}, IDS)
    clinical = pd.DataFrame({"size": labels + time / 99, "site": list("abc") * 20}, IDS)
    return op.Dataset(name, {}, survival, clinical, pd.Series(labels, IDS))


def test_a_labeling_gets_every_score_as_plain_values():
    data = dataset()
    labels = pd.concat([data.classes, pd.Series({"stranger": 1})])
    found = score_labels(labels, data, ScoreSettings(strata="site", horizon=1.0), 3)
    time, event = data.survival["time"], data.survival["event"]
    test = op.logrank(time, event, labels, strata=data.clinical["site"], horizon=1.0, seed=3)
    expected = {
        "logrank_pvalue": test.pvalue,
        "logrank_high": test.interval[1],
        "n_enriched": 1,
        "enriched": "size",
        "ari": 1,
        "notes": "",
    } | dict.fromkeys(["logrank_left_out", "clinical_left_out", "classes_left_out"], 1)
    assert {name: found.columns[name] for name in expected} == expected
    details = json.loads(json.dumps(found.details, allow_nan=False))
    assert [curve["at_risk"][0] for curve in details["curves"]] == [30, 30]
    assert details["classes"]["counts"] == [[30, 0], [0, 30]]


def test_a_score_that_cannot_be_computed_is_none_with_its_reason():
    settings, x = ScoreSettings(), blobs(60, 2)

    def refitted(**params):
        shared = {
            "labels": dataset().classes,
            "dataset": dataset(),
            "settings": settings,
            "seed": 0,
        }
        run = Run(method=as_method("py:hclust"), problem=lambda: x, params=params, **shared)
        return score_run(run, refits=True)

    found = score_labels(pd.Series(1, IDS), dataset(), settings, 0)
    found |= refitted(k=1)
    assert {found.columns[name] for name in ("logrank_pvalue", "n_enriched", "stability")} == {None}
    assert found.columns["notes"].count("only one cluster") == 3
    bare = score_labels(dataset().classes, op.Dataset("bare", {}), settings, 0)
    bare |= refitted(k=3)
    assert list(bare.columns) == list(found.columns)
    assert bare.columns["notes"] == "There is no survival or clinical data."
    assert bare.columns["stability"] == op.stability("py:hclust", x, k=3, seed=0).mean


def test_settings_are_checked():
    with pytest.raises(ValidationError, match="Did you mean 'horizon'"):
        ScoreSettings(horizen=5)
    with pytest.raises(op.InputError, match="Did you mean 'site'"):
        ScoreSettings(strata="sites").check(dataset())


def test_min_p_agrees_with_a_direct_simulation():
    time, event, _ = cohort([20, 20], [1, 3], seed=2)
    members = np.array([np.arange(40) < cut for cut in (14, 20, 23, 26)])
    rng = np.random.default_rng(0)
    orders = np.vstack([np.arange(40), rng.permuted(np.tile(np.arange(40), (20_000, 1)), axis=1)])
    null = np.array([two_group_statistics(time, event, one[orders]) for one in members])
    smallest = stats.rankdata(-null.round(9), "max", axis=1).min(axis=0)
    found = op.best_of_search(time, event, dict(enumerate(members)), seed=0)
    assert found.correction == "min-p"
    assert found.pvalue == pytest.approx(np.mean(smallest <= smallest[0]), rel=0.15)
    assert found.pvalue_uncorrected < found.pvalue < 4 * found.pvalue_uncorrected


def test_searches_that_share_a_cache_give_what_they_give_alone():
    time, event, labels = cohort([15, 15], [1, 1.5], seed=2)
    a, b, c = labels, np.arange(30) % 3, np.arange(30) // 8
    cache = {}
    for labelings, options in [
        ({1: a, 2: b}, {"seed": 0}),
        ({1: -b, 2: c}, {"seed": 0}),
        ({1: a, 2: b}, {"seed": 1}),
        ({1: a, 2: b}, {"seed": 0, "rho": 1}),
    ]:
        alone = op.best_of_search(time, event, labelings, n_resamples=500, **options)
        assert alone.correction == "min-p"
        shared = {"n_resamples": 500, "cache": cache}
        assert op.best_of_search(time, event, labelings, **shared, **options) == alone
    assert sum(map(len, cache.values())) == 7


def test_copies_cost_nothing_and_failures_cost_something():
    time, event, labels = cohort([20, 20], [1, 3], seed=2)
    copies = op.best_of_search(time, event, {"a": labels, "b": -labels}, seed=0)
    assert copies.pvalue == pytest.approx(copies.pvalue_uncorrected, rel=0.05)
    failed = op.best_of_search(time, event, {"a": labels, "b": None, "c": 0 * labels}, seed=0)
    assert (failed.pvalue, failed.n_failed) == (pytest.approx(3 * failed.pvalue_uncorrected), 2)
    known = {"a": (1e-9, 5e-10, 2e-9), "b": (0.5, 0.4, 0.6)}
    deep = op.best_of_search(time, event, {"a": labels, "b": np.arange(40) % 2}, known=known)
    assert (deep.pvalue, deep.interval, deep.correction) == (2e-9, (1e-9, 4e-9), "bonferroni")


def test_bonferroni_counts_partitions_and_not_tries():
    time, event, labels = cohort([30, 30], [1, 12], seed=2)
    renamed = {shift: (labels + shift) % 2 + 5 * shift for shift in range(6)}
    six = op.best_of_search(time, event, renamed, seed=0)
    assert six.pvalue == op.logrank(time, event, labels, seed=0).pvalue < 1e-4
    seven = op.best_of_search(time, event, renamed | {"other": np.arange(60) % 3}, seed=0)
    assert seven.pvalue == pytest.approx(2 * six.pvalue)
