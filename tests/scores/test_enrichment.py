import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import omiparity as op
from omiparity.core.errors import RefusalError
from omiparity.scores.association import chi_squared
from omiparity.scores.resampling import key_of
from tests.support import floats, in_r, r_case


def of_table(table, **options):
    cells = np.repeat(np.arange(np.size(table)), np.ravel(table))
    labels, levels = np.divmod(cells, np.shape(table)[1])
    return op.enrichment({"v": pd.Categorical(levels)}, labels, seed=0, **options).loc["v"]


def of_numbers(values, labels, **options):
    return op.enrichment({"v": values}, labels, seed=0, **options).loc["v"]


def assert_as_r(row, r):
    assert row["statistic"] == pytest.approx(r["chisq"], rel=1e-10, abs=1e-12)
    assert row["pvalue_asymptotic"] == pytest.approx(r["p"], rel=1e-7)
    assert row["df"] == r["df"]


def test_two_by_two_tables_get_yatess_correction():
    given, expected = r_case(23)
    assert_as_r(of_table(given["T"]), expected["sparse"])
    assert_as_r(of_table(given["U"]), expected["ordinary"])
    phi = np.sqrt(expected["ordinary_uncorrected"]["chisq"] / np.sum(given["U"]))
    assert of_table(given["U"])["effect_size"] == pytest.approx(phi)


def test_one_row_is_no_goodness_of_fit_test_and_an_unused_level_is_no_nan():
    given, _ = r_case(24)
    with pytest.raises(RefusalError, match="only one cluster"):
        of_table(given["T"])
    assert of_table(np.transpose(given["T"]))["skipped"] == "it has only one value"
    levels = pd.Categorical(list("a" * 4 + "c" * 6 + "a" * 7 + "c" * 2), list("abc"))
    row = of_numbers(levels, [1] * 10 + [2] * 9)
    used = stats.chi2_contingency(np.delete(given["U"], 1, axis=1))
    assert (row["statistic"], row["df"]) == (pytest.approx(used.statistic), 1)


def test_kruskal_wallis_drops_missing_values_and_unused_clusters():
    given, expected = r_case(25)
    row = of_numbers(floats(given["x"]), pd.Categorical(given["g"], [1, 2, 3, 4]))
    assert_as_r(row, expected)
    assert (row["n"], row["n_left_out"]) == (8, 1)
    assert row["effect_size"] == pytest.approx(expected["chisq"] / 7)
    assert of_numbers(np.ones(9), given["g"])["skipped"] == "it has only one value"


def test_near_ties_do_not_inherit_rs_impossible_statistic():
    given, expected = r_case(26)
    x, labels = np.array(given["x"]), np.array(given["g"])
    statistic = of_numbers(x, labels)["statistic"]
    assert statistic == pytest.approx(stats.kruskal(x[labels == 1], x[labels == 2]).statistic)
    assert statistic <= len(x) - 1 < expected["chisq"]


@pytest.mark.live_r
@given(seed=st.integers(0, 10**6), k=st.integers(2, 9), levels=st.integers(2, 6))
def test_statistics_are_rs(seed, k, levels):
    rng = np.random.default_rng(seed)
    labels, values = rng.integers(0, k, 60), rng.integers(0, levels, 60).astype(float)
    r = in_r(
        """function(x, g) lapply(list(number = kruskal.test(x, g), text = chisq.test(x, g)),
          \\(r) list(chisq = unname(r$statistic), df = unname(r$parameter), p = r$p.value))""",
        *(values, labels),
    )
    clinical = {"number": values, "text": [f"level {value}" for value in values]}
    for name, row in op.enrichment(clinical, labels, n_resamples=40).iterrows():
        assert_as_r(row, r[name])


@pytest.mark.parametrize(
    "table", [[[3, 1, 0], [1, 2, 4]], [[1, 0, 0], [2, 9, 1], [0, 3, 7]], [[700, 90], [1500, 230]]]
)
def test_random_tables_follow_the_exact_distribution(table):
    table = np.array(table)
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    corners = np.indices(np.minimum.outer(rows[:-1], columns[:-1]).ravel() + 1)
    corners = corners.reshape(len(rows) - 1, len(columns) - 1, -1).transpose(2, 0, 1)
    tables = np.concatenate([corners, (rows[:-1] - corners.sum(axis=2))[..., None]], axis=2)
    tables = np.concatenate([tables, (columns - tables.sum(axis=1))[:, None]], axis=1)
    tables = tables[(tables >= 0).all(axis=(1, 2))]
    null = stats.random_table(rows, columns)
    values, chances = ((tables - null.mean()) ** 2 / null.mean()).sum(axis=(1, 2)), null.pmf(tables)
    drawn = np.sort(chi_squared(table, key_of(0)).draw(0, 2_000_000))
    exact = np.array([chances[values < value + 1e-9].sum() for value in values])
    found = np.searchsorted(drawn, values + 1e-9) / len(drawn)
    assert np.abs(found - exact).max() < 1.63 / np.sqrt(len(drawn))  # Kolmogorov's 1% point


def test_kruskal_wallis_pvalue_agrees_with_enumeration():
    groups = [1.0, 2.0, 5.0], [2.0, 6.0, 7.0], [4.0, 9.0]
    exact = stats.permutation_test(
        groups, lambda *x, axis: stats.kruskal(*x, axis=axis).statistic, alternative="greater"
    ).pvalue
    row = of_numbers(np.concatenate(groups), [1, 1, 1, 2, 2, 2, 3, 3], n_resamples=200_000)
    assert row["pvalue"] == pytest.approx(exact, abs=0.004)


def test_codes_for_missing_are_not_levels_and_case_is_ignored():
    stage = ["Stage IIA", "stage iia", " STAGE  IIA", "Stage I", "stage i", "Stage I"] * 2
    unknown = ["[Not Available]", "TX", "pNX", "Stage X", "", "not reported", None, "'--"]
    row = of_numbers(stage + unknown, [1, 1, 1, 2, 2, 2] * 2 + [1, 2] * 4)
    assert (row["n"], row["n_left_out"], row["df"], row["effect_size"]) == (12, 8, 1, 1)
    assert of_numbers(["+", "+", "-", "-"], [1, 1, 2, 2])["n"] == 4
    ages = of_numbers(["41", "52", "[Not Available]", "63", "70"], [1, 1, 2, 2, 2])
    assert (ages["test"], ages["n"]) == ("Kruskal-Wallis", 4)


@pytest.mark.parametrize(
    ("reason", "names"),
    [
        ("an outcome", "vital_status days_to_death OS.time OS_MONTHS DFS_STATUS Death status time"),
        ("an outcome", "days_to_last_followup vitalStatus PFI futime overall_survival"),
        ("an identifier", "patient_id bcr_patient_barcode sampleID case_uuid Sample"),
        ("a date", "date_of_initial_pathologic_diagnosis year_of_diagnosis days_to_collection"),
        ("", "age_at_initial_pathologic_diagnosis er_status days_to_birth ploidy pathologic_T"),
        ("", "years_to_birth idh1 sample_type tumor_grade dose pack_years age_at_index_date"),
    ],
)
def test_columns_are_skipped_by_name_unless_asked_for(reason, names):
    clinical, labels = dict.fromkeys(names.split(), np.arange(20.0)), np.arange(20) // 10
    table = op.enrichment(clinical, labels, seed=0)
    assert set(table["skipped"]) == {reason and f"its name is that of {reason}"}
    assert set(table["enriched"]) == {not reason}
    assert op.enrichment(clinical, labels, seed=0, variables=names.split())["enriched"].all()


def test_each_skipped_column_has_its_reason():
    labels = np.arange(40) % 2
    clinical = {
        "like an identifier": [f"p{row}" for row in range(40)],
        "holds dates": [f"2020-01-0{1 + row % 3}" for row in range(40)],
        "dates": pd.date_range("2020-01-01", periods=40),
        "known for 3 of 40": [1.0, 2.0, 3.0] + [np.nan] * 37,
        "known for 0 of 40": [None] * 40,
        "only one value": ["x"] * 40,
        "only one cluster": np.where(labels == 0, np.arange(40), np.nan),
        "mixes numbers with text: >89": [*map(str, range(39)), ">89"],
    }
    frame = pd.DataFrame(clinical).set_axis(list("abcdefgh"), axis=1)
    table = op.enrichment(frame, labels, seed=0)
    assert all(map(str.__contains__, table["skipped"], clinical))
    assert not table["enriched"].any()


def test_corrections_count_only_the_variables_tested():
    rng, labels = np.random.default_rng(1), np.arange(80) % 2
    clinical = {f"v{i}": rng.normal(size=80) + labels * i / 8 for i in range(8)} | {"id": labels}
    for correction, adjust in [
        ("bonferroni", lambda p: np.minimum(8 * p, 1)),
        ("bh", stats.false_discovery_control),
    ]:
        table = op.enrichment(clinical, labels, seed=0, correction=correction).drop("id")
        np.testing.assert_allclose(table["pvalue_adjusted"], adjust(table["pvalue"]))
        assert table["enriched"].equals(table["pvalue_adjusted"] < 0.05)
        assert 0 < table["enriched"].sum() < 8


def test_permutations_go_on_until_the_corrected_threshold_is_clear():
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    clinical = {f"v{i}": rng.normal(size=40) for i in range(99)} | {"strong": labels * 1.0}
    table = op.enrichment(clinical, labels, seed=0, max_resamples=100)
    assert table.loc["strong", "pvalue_high"] < 0.05 / 100
    assert table.loc["strong", "enriched"]
    assert table["n_resamples"].median() == 1000


def test_records_are_matched_by_identifier():
    clinical = pd.DataFrame({"sex": list("ffffmmmm")}, list("abcdefgh"))
    labels = pd.Series([2, 2, 2, 2, 1, 1, 1, 1, 1], list("hgfedcbaz"))
    table = op.enrichment(clinical.iloc[[3, 7, 0, 4, 1, 5, 2, 6]], labels, seed=0)
    assert (table.loc["sex", "effect_size"], table.attrs["n_left_out"]) == (1, 1)
    with pytest.raises(op.InputError, match="identifiers on clinical but not on labels"):
        op.enrichment(clinical, [1, 2] * 4)
    with pytest.raises(op.InputError, match="Did you mean 'sex'"):
        op.enrichment(clinical, labels, variables=["sexe"])
    with pytest.raises(RefusalError, match="alone in a cluster"):
        op.enrichment(clinical, pd.Series(range(8), clinical.index))
