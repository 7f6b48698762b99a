import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

import omiparity as op
from omiparity.adapters.fitting import as_method
from omiparity.core.plain import plain
from omiparity.scores.declaration import Run
from omiparity.scores.leaderboard import leaderboard
from omiparity.scores.ranks import friedman, interval_ranks, mean_ranks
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
    deep = op.best_of_search(time, event, {"a": labels, "b": labels}, known=known)
    assert (deep.pvalue, deep.interval, deep.correction) == (2e-9, (1e-9, 4e-9), "bonferroni")


def test_overlapping_intervals_tie_and_failures_come_last():
    low, high = np.array([[1, 2, 5, np.nan, np.nan], [3, 4, 6, np.nan, np.nan]])
    assert interval_ranks(low, high).tolist() == [1.5, 1.5, 3, 4.5, 4.5]


@given(st.integers(0, 10**6), st.integers(5, 9), st.integers(3, 6))
def test_ranks_friedman_and_intervals_are_scipys(seed, n, k):
    values = np.random.default_rng(seed).integers(0, 5, (n, k)).astype(float)
    ranks = pd.DataFrame([interval_ranks(row, row) for row in values])
    np.testing.assert_array_equal(ranks, stats.rankdata(values, axis=1))
    assert friedman(ranks).pvalue == pytest.approx(stats.friedmanchisquare(*values.T).pvalue)
    interval = stats.ttest_1samp(ranks[0], 0).confidence_interval()
    np.testing.assert_allclose(mean_ranks(ranks).loc[0, ["low", "high"]], np.clip(interval, 1, k))
    assert friedman(ranks[:4]) is None
    assert mean_ranks(ranks[:4])["low"].isna().all()


def study(n_datasets):
    """`truth` and `twin` find the classes, `lucky` with one seed of three, and `broken` fails."""
    datasets = {f"d{seed}": dataset(f"d{seed}", seed) for seed in range(n_datasets)}
    rows, labels, settings = [], [], ScoreSettings(n_resamples=2000, variables=["size"])
    for name, data in datasets.items():
        noise = pd.Series(np.arange(60) % 2, IDS)
        scored = {
            id(one): score_labels(one, data, settings, 0).columns for one in (data.classes, noise)
        }
        for method in ("broken", "lucky", "truth", "twin", "embedding"):
            for seed in (1, 2, 3):
                found = data.classes if method[0] == "t" or seed == 1 else noise
                found = None if method in ("broken", "embedding") else found
                run = {"dataset": name, "view": "all", "method": method, "params": '{"k": 2}'}
                status = "error" if method == "broken" else "ok"
                rows.append(run | {"seed": seed, "status": status} | scored.get(id(found), {}))
                labels.append(found)
    return pd.DataFrame(rows), labels.__getitem__, datasets


def test_leaderboard_takes_the_median_seed_and_ranks_failures_last():
    board = leaderboard(*study(5))
    for score in ("logrank_pvalue", "n_enriched", "ari"):
        means = board.mean_ranks[board.mean_ranks["score"] == score].set_index("method")[
            "mean_rank"
        ]
        assert means.to_dict() == {"truth": 1.5, "twin": 1.5, "lucky": 3, "broken": 4}
    assert board.friedman["statistic"].tolist() == pytest.approx([15] * 4)
    assert set(board.ranks.query("method == 'broken'")["n_failed"]) == {3}
    assert set(board.agreement.query("first == 'truth'")["ari"]) == {1}
    assert board.across_seeds.query("method == 'lucky'")["ari"].max() < 0.1
    assert json.loads(json.dumps(plain(board), allow_nan=False))["searches"][0]["pvalue"] is None


def test_leaderboard_corrects_a_sweep_and_counts_its_failed_runs():
    scores, labels_of, datasets = study(1)
    sweep = scores["method"].isin(["lucky", "twin"])
    scores.loc[sweep, "params"] = [json.dumps({"k": 2, "try": i}) for i in scores["seed"][sweep]]
    scores.loc[sweep, "seed"] = np.nan
    scores.loc[scores.index[scores["method"] == "twin"][1:], "status"] = "error"
    board = leaderboard(scores, labels_of, datasets)
    found = board.searches.drop_duplicates("method").set_index("method")
    assert found.loc["lucky", "params"] == '{"k": 2, "try": 1}'
    assert found.loc["lucky", "pvalue"] > 1.5 * found.loc["truth", "pvalue"]
    assert found.loc["twin", "pvalue"] == pytest.approx(3 * found.loc["truth", "pvalue"])
    assert board.friedman.empty


def test_leaderboard_of_nothing_but_failures_is_empty():
    scores, labels_of, datasets = study(1)
    for rows in (scores.assign(status="error"), scores.iloc[:, :6].assign(status="error")):
        assert leaderboard(rows, labels_of, datasets).ranks.empty
