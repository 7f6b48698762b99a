"""Calibration, accuracy and published values. With ``-s`` these print the manual's figures."""

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from tests.scores.cohorts import cohort, enumerated, one_death_time
from tests.support import real_table

exhaustive = pytest.mark.exhaustive

# Cluster sizes, and the rate of censoring in each. Deaths have rate 1.
NULLS = {
    "balanced": ([30, 30, 30], 0.7),
    "tiny": ([2, 4, 84], 0.7),
    "unequally censored": ([20, 70], [2.0, 0.1]),
    "small and followed longer": ([15, 75], [0.1, 2.0]),
}


def assert_about_five_percent(rates, n):
    """No more than chance above 5%. Discrete statistics may be conservative."""
    assert all(0.025 < rate < 0.05 + 3 * np.sqrt(0.05 * 0.95 / n) for rate in rates)


@pytest.mark.parametrize(
    ("null", "n"), [("tiny", 400), *(pytest.param(null, 1000, marks=exhaustive) for null in NULLS)]
)
def test_logrank_rejects_five_percent_under_the_null(null, n):
    sizes, censoring = NULLS[null]
    rows = []
    for seed in range(n):
        data = cohort(sizes, 1.0, censoring, seed=seed)
        test = op.logrank(*data, seed=seed, n_resamples=None if n > 400 else 999)
        rows.append({"permutation": test.pvalue, "asymptotic": test.pvalue_asymptotic})
        if n > 400:
            heinze = op.logrank(*data, seed=seed, conditional=True, n_resamples=199)
            rows[-1]["conditional"] = heinze.pvalue
    rates = (pd.DataFrame(rows) <= 0.05).mean()
    print(f"\n{null}: {rates.to_dict()}")
    assert_about_five_percent(rates.drop("asymptotic"), n)


BRIEFLY_FOLLOWED = {
    "5 and 95": ([5, 95], [5, 0.3]),
    "8, 8 and 84": ([8, 8, 84], [10, 10, 0.5]),
    "30 and 170": ([30, 170], [10, 0.3]),
}


@exhaustive
@pytest.mark.parametrize("null", BRIEFLY_FOLLOWED)
def test_the_default_holds_one_percent_with_briefly_followed_clusters(null):
    (sizes, censoring), n, rejected = BRIEFLY_FOLLOWED[null], 4000, np.zeros(2)
    for seed in range(n):
        data = cohort(sizes, 1.0, censoring, seed=seed)
        # Neither test is near 1% unless the asymptotic p-value is small.
        if op.logrank(*data, seed=0, n_resamples=1, conditional=False).pvalue_asymptotic < 0.1:
            tests = (
                op.logrank(*data, seed=seed, n_resamples=999, conditional=choice)
                for choice in (None, False)
            )
            rejected += [one.pvalue <= 0.01 for one in tests]
    print(f"\n{null}: default {rejected[0] / n}, permuting labels {rejected[1] / n}")
    assert rejected[0] / n < 0.01 + 2 * np.sqrt(0.01 * 0.99 / n)


def test_the_conditional_test_is_the_default_for_a_small_briefly_followed_cluster():
    def is_conditional(sizes, censoring):
        return op.logrank(*cohort(sizes, 1.0, censoring), seed=0, n_resamples=9).conditional

    assert is_conditional([8, 92], [8, 0.3])
    assert not is_conditional([8, 92], 0.3)
    assert not is_conditional([200, 200], [2, 0.3])


# Sizes, hazards, censoring and rounding, and how many of how many resamples were as extreme in
# logrank.heinze of logrankHeinze 0.1.0: 3,000 at seed 1, and for two cases 9,000 more at seed 2.
HEINZE = [
    ([15, 15], [1, 2.5], 0.7, None, 402, 12_000),
    ([5, 55], [3, 1], [5, 0.3], None, 227, 3000),
    ([4, 6, 40], [3, 1, 1], [4, 4, 0.3], None, 21, 12_000),
    ([10, 30], [2, 1], [0.1, 2], None, 22, 3000),
    ([8, 12, 20], [1, 2, 1], [3, 0.5, 0.5], 1, 292, 3000),
]


@pytest.mark.parametrize("case", range(len(HEINZE)))
def test_the_conditional_test_agrees_with_its_authors_package(case):
    *design, digits, theirs, total = HEINZE[case]
    data = cohort(*design, seed=case, digits=digits)
    ours = op.logrank(*data, seed=0, conditional=True, n_resamples=20_000).pvalue
    print(f"\n{ours:.4f} against {theirs / total:.4f}")
    assert abs(theirs / total - ours) < 3 * np.sqrt(ours * (1 / total + 1 / 20_000))


@exhaustive
@pytest.mark.parametrize("null", ["balanced", "tiny"])
def test_enrichment_rejects_five_percent_under_the_null(null):
    labels, rng = np.repeat([1, 2, 3], NULLS[null][0]), np.random.default_rng(0)
    makers = {
        "chi-squared": lambda: rng.choice(list("abcd"), 90, p=[0.5, 0.3, 0.15, 0.05]),
        "Kruskal-Wallis": lambda: rng.normal(60, 10, 90).round(),
    }
    for test, make in makers.items():
        table = pd.concat(op.enrichment({"v": make()}, labels, seed=seed) for seed in range(1000))
        asymptotic = (table["pvalue_asymptotic"] <= 0.05).mean()
        print(f"\n{null}, {test}: {table['enriched'].mean()}, asymptotic {asymptotic}")
        assert_about_five_percent([table["enriched"].mean()], 1000)


@exhaustive
def test_the_best_of_a_sweep_rejects_five_percent_under_the_null():
    x = np.random.default_rng(0).normal(size=(60, 2))
    sweep = {k: op.fit("py:hclust", x, k=k, method="ward.D2").labels for k in range(2, 7)}
    found = [
        op.best_of_search(*cohort([60], seed=seed)[:2], sweep, seed=seed, n_resamples=2000)
        for seed in range(400)
    ]
    corrected = np.mean([one.pvalue <= 0.05 for one in found])
    print(f"\nmin-p {corrected}, best {np.mean([one.pvalue_uncorrected <= 0.05 for one in found])}")
    assert_about_five_percent([corrected], 400)


def by_enumeration():
    time, event, labels = cohort([11, 11], [12, 1], censoring=0.1, seed=4)
    return (time, event, labels), enumerated(time, event, labels == 1)


def by_a_long_run():
    data = cohort([40, 28, 8, 4], [1, 3, 30, 100], censoring=0.3, seed=0)
    plain = op.logrank(*data, seed=10**6, n_resamples=50_000_000)
    print(f"\n{plain.n_extreme} of {plain.n_resamples} permutations")
    return data, plain.pvalue


TAILS = {
    "enumeration, 22 patients": by_enumeration,
    "long run, 80 patients in 4 clusters": by_a_long_run,
    "hypergeometric, 100 patients": lambda: one_death_time(100, 50, 50, 47),
    "hypergeometric, 600 patients": lambda: one_death_time(600, 300, 200, 138),
}


@exhaustive
@pytest.mark.parametrize("case", TAILS)
def test_the_tail_interval_covers_the_truth(case):
    data, exact = TAILS[case]()
    n_seeds = 100
    tests = [op.logrank(*data, seed=seed, max_resamples=1000) for seed in range(n_seeds)]
    covered = sum(test.interval[0] <= exact <= test.interval[1] for test in tests)
    ratios = np.array([test.pvalue / exact for test in tests])
    print(f"\n{case}: p {exact:.2g}, covered {covered}, {ratios.min():.2f} to {ratios.max():.2f}")
    assert {test.estimator for test in tests} == {"splitting"}
    assert covered >= 0.9 * n_seeds
    assert np.sum((ratios > 1 / 2) & (ratios < 2)) >= 0.95 * n_seeds


def published_runs():
    published = real_table("subtypegan_published/published_pvalues")
    for name, rows in published.groupby("cohort"):
        tables = ("published_clusters", "survival", "clinical")
        clusters, survival, clinical = (
            real_table(f"subtypegan_published/{name}/{table}") for table in tables
        )
        if name == "skcm":
            # The source took the times written "[Completed]" for 0, and left these two out.
            survival = survival.drop(["TCGA-ER-A19O", "TCGA-D9-A6EA"]).fillna({"time": 0})
        for _, row in rows.iterrows():
            yield f"{name}/{row['method']}", row, clusters[row["method"]], survival, clinical


def test_an_asymptotic_pvalue_of_1e_10_is_near_1e_6_by_permutation():
    labels = real_table("subtypegan_published/kirc/published_clusters")["mcca"]
    survival = real_table("subtypegan_published/kirc/survival")
    test = op.logrank(survival["time"], survival["event"], labels, seed=0)
    assert test.pvalue_asymptotic == pytest.approx(1.6e-10, rel=0.05)
    assert 3e-7 < test.pvalue < 3e-6


def test_the_source_had_our_statistic_and_patients():
    """It draws 10 / survdiff's p-value permutations, so its p-values are counts over that."""
    counts = []
    for _, row, labels, survival, _ in published_runs():
        test = op.logrank(survival["time"], survival["event"], labels, seed=0, n_resamples=1)
        if 1000 < (drawn := round(10 / test.pvalue_asymptotic)) < 10**6:
            counts.append(row["survival"] * drawn)
    assert len(counts) == 36
    np.testing.assert_allclose(counts, np.round(counts), atol=1e-6)


@exhaustive
def test_published_survival_pvalues_are_reached():
    gaps = {}
    for name, row, labels, survival, _ in published_runs():
        # More permutations where our own error could put the gap on either side of 0.02.
        for n_resamples in (20_000, 200_000, 2_000_000):
            test = op.logrank(
                survival["time"], survival["event"], labels, seed=0, n_resamples=n_resamples
            )
            if abs(abs(test.pvalue - row["survival"]) - 0.02) > np.ptp(test.interval):
                break
        gaps[name] = (test.pvalue, row["survival"])
    far = {name: pair for name, pair in gaps.items() if abs(pair[0] - pair[1]) > 0.02}
    print(f"\n{len(gaps) - len(far)} of {len(gaps)} within 0.02. The others: {far}")
    assert len(gaps) == 110
    assert len(gaps) - len(far) >= 104
    assert "paad/cc" in far


@exhaustive
def test_published_clinical_pvalues_are_reached():
    rows = []
    for name, row, labels, _, clinical in published_runs():
        # The source left out codes in brackets, as we do, but kept TX, NX and MX as levels.
        as_levels = clinical.replace(r"^(T|N|M|Stage )X$", "unassessed", regex=True)
        table = op.enrichment(as_levels, labels, seed=0, n_resamples=5000)
        for variable, ours in table["pvalue"].dropna().items():
            # The published values count 1,000 permutations or more.
            middle = (ours + row[variable]) / 2
            error = 3 * np.sqrt(middle * (1 - middle) * (1 / 1000 + 1 / 5000)) + 0.001
            gap = abs(ours - row[variable])
            rows.append((name, variable, gap <= 0.02, gap <= error))
    table = pd.DataFrame(rows, columns=["run", "variable", "within 0.02", "within chance"])
    print(table.groupby("variable")[["within 0.02", "within chance"]].agg(["sum", "size"]))
    print(table[~table["within chance"]])
    assert table["within chance"].mean() > 0.95
