import json
from importlib.resources import files

import pandas as pd
import pytest
from click.testing import CliRunner

import omiparity as op
from omiparity.cli import main

ACC = files("omiparity.datasets") / "bundled" / "acc"
SURVIVAL, CLINICAL = ACC / "survival.csv.gz", ACC / "clinical.csv.gz"
PUBLISHED = (ACC / "published_clusters.csv.gz", "--column", "COC")


def score(*arguments):
    return CliRunner().invoke(main, ["score", *map(str, arguments)])


def test_json_has_the_scores_that_python_gives():
    result = score(
        *(*PUBLISHED, "--survival", SURVIVAL, "--clinical", CLINICAL, "--json", "--seed", 4),
        *("--classes", CLINICAL, "--read", "classes.column=gender", "--set", "horizon=1825"),
        *("--data", ACC / "protein.csv.gz", "--set", "variables=ADS"),
    )
    assert result.exit_code == 0, result.output
    found = json.loads(result.stdout)
    labels = pd.read_csv(PUBLISHED[0], index_col=0)["COC"].dropna()
    survival, clinical = (pd.read_csv(path, index_col=0) for path in (SURVIVAL, CLINICAL))
    test = op.logrank(survival["time"], survival["event"], labels, horizon=1825, seed=4)
    assert (found["logrank_pvalue"], found["logrank_n"]) == (test.pvalue, 76)
    assert (found["enriched"], found["n_tested"]) == ("ADS", 1)
    assert found["ari"] == op.agreement(labels, clinical["gender"]).ari
    protein = pd.read_csv(ACC / "protein.csv.gz", index_col=0)
    assert found["silhouette"] == pytest.approx(op.silhouette(protein, labels).mean())
    assert [row["n"] for row in found["cox"]] == [33, 19, 24]


def test_sample_barcodes_match_patients_and_skips_are_listed(tmp_path):
    labels = pd.read_csv(PUBLISHED[0], index_col=0)["COC"].dropna().add_suffix("-01A")
    labels["TCGA-ZZ-0000-01A"] = "COC1"
    labels.to_csv(tmp_path / "labels.csv")
    result = score(tmp_path / "labels.csv", "--survival", SURVIVAL, "--clinical", CLINICAL)
    assert result.exit_code == 0, result.output
    assert "76 patients, 1 left out" in result.stdout
    assert "Skipped date_of_initial_pathologic_diagnosis" in result.stdout


@pytest.mark.parametrize(
    ("text", "options", "status", "cause"),
    [
        ("TCGA-OR-A5J1,1\nTCGA-OR-A5J2,1", (), 1, "only one cluster"),
        ("a,1\nb,2", (), 2, "No sample is in all"),
        ("TCGA-OR-A5J1,1", ("--set", "horizen=5"), 2, "Did you mean 'horizon'"),
        ("TCGA-OR-A5J1,1", ("--set", "strata=stage"), 2, "Unknown clinical variable"),
        ("TCGA-OR-A5J1,1", ("--read", "survivel.time=t"), 2, "Did you mean 'survival'"),
    ],
)
def test_what_cannot_be_scored_says_why(tmp_path, text, options, status, cause):
    (tmp_path / "labels.csv").write_text(f"id,cluster\n{text}\n")
    result = score(tmp_path / "labels.csv", "--survival", SURVIVAL, *options)
    assert result.exit_code == status
    assert cause in result.output


def test_something_to_score_against_is_needed():
    assert "at least one of --survival" in score(*PUBLISHED).output
