"""Ordinary slips that would otherwise give a plausible, wrong number."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from omiparity.scores.settings import ScoreSettings
from tests.scores.boards import compared, record_of, simulated
from tests.scores.cohorts import score_labels

LABELS = np.arange(20) % 2


def test_row_numbers_are_not_matched_with_a_sorted_table():
    table = pd.DataFrame({"time": np.arange(20.0, 0, -1), "event": 1}).sort_values("time")
    with pytest.raises(ValueError, match="just 0, 1, 2"):
        op.logrank(table["time"], table["event"], pd.Series(LABELS))


@pytest.mark.parametrize(
    "name",
    ["fu_time", "patient_status", "OStime", "OSmonths", "osevent", "stime", "Duration", "cens"],
)
def test_what_could_be_read_as_survival_is_no_clinical_label(name):
    assert "outcome" in op.enrichment({name: LABELS}, LABELS, seed=0).loc[name, "skipped"]


def test_too_few_permutations_to_reach_the_threshold_are_pointed_out():
    clinical = {f"marker{number}": LABELS for number in range(14)}
    with pytest.warns(UserWarning, match="280 or more"):
        op.enrichment(clinical, LABELS, n_resamples=200)


def test_a_method_does_not_lose_on_views_that_it_was_not_given():
    data, truth = simulated(0, n=60, hazard_ratio=9)
    poor = record_of(data, "poor", pd.Series(np.arange(60) % 2, truth.index))
    records = [replace(poor, view=view) for view in ("all", "rna", "protein")]
    results = compared([data], [record_of(data, "good", truth), *records])
    means = results.table("mean_ranks").query("score == 'logrank_pvalue'")
    assert dict(zip(means["method"], means["mean_rank"], strict=True)) == {"good": 1, "poor": 2}


def test_zero_days_to_death_for_the_living_is_a_question(tmp_path):
    path = tmp_path / "survival.csv"
    path.write_text("id,days_to_death,days_to_last_follow_up\na,0,100\nb,0,200\nc,5,0\n")
    with pytest.raises(ValueError, match="day of death is 0"):
        op.datasets.read_survival(path)


def test_unknown_is_no_cluster(tmp_path):
    (tmp_path / "labels.csv").write_text("id,cluster\na,1\nb,Unknown\nc,2\n")
    assert op.datasets.read_labels(tmp_path / "labels.csv").to_dict() == {"a": 1, "c": 2}


def test_the_outcome_under_another_name_is_not_enriched():
    ids = [f"p{row}" for row in range(20)]
    survival = pd.DataFrame({"time": np.arange(1.0, 21), "event": LABELS}, ids)
    clinical = pd.DataFrame({"t1": survival["time"], "ended": np.where(LABELS, "y", "n")}, ids)
    dataset = op.Dataset("d", {}, survival, clinical)
    assert (
        score_labels(pd.Series(LABELS, ids), dataset, ScoreSettings(), 0).columns["n_tested"] == 0
    )


def test_a_method_may_have_a_parameter_that_stability_has_too():
    def halves(x, fraction):
        return 1 + (x[:, 0] > fraction)

    assert op.stability(halves, LABELS, seed=0, params={"fraction": 0.5}).mean == 1
