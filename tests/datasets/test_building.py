import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import pdist

from omiparity import InputError
from omiparity.cli import main
from omiparity.datasets import DatasetSpec, build, generate, load
from omiparity.datasets.bundles import BUNDLES, FOLDER
from omiparity.study.r_data import load_r_data


def built(base, **table):
    return build(DatasetSpec.of({"name": "mine", **table}), base, load_r_data)


def test_acc():
    acc = load("acc")
    assert {name: view.shape for name, view in acc.views.items()} == {
        "expression": (79, 198),
        "mirna": (80, 471),
    }
    assert acc.views["expression"].loc["TCGA-OR-A5J1", "DIRAS3"] == pytest.approx(np.log(1488.0317))
    assert acc.survival.loc["TCGA-OR-A5J1"].tolist() == [1355, 1]
    assert acc.clinical.shape == (80, 17)
    assert len(load("acc", list(BUNDLES["acc"].views)).joined()) == 43
    assert load("acc", raw=True).views["mirna"].iloc[0, 0] == 76213
    assert built(FOLDER, bundled="acc", classes={"column": "COC"}).classes.iloc[0] == "COC3"


def test_leukaemia():
    leukaemia = load("leukaemia")
    assert leukaemia.views["expression"].shape == (85, 500)
    assert leukaemia.views["expression"].index[0] == "01005"
    assert sorted(leukaemia.classes.value_counts()) == [5, 10, 33, 37]


@pytest.mark.parametrize("name", BUNDLES)
def test_bundled_data_keeps_its_licence_and_credit(name):
    assert "Artistic" in (FOLDER / name / "LICENSE").read_text()
    assert "Artistic-2.0" in (FOLDER / name / "CREDIT.md").read_text()


def test_files_are_turned_matched_and_accounted_for(write, tmp_path):
    rna = write("gene,X01,a.b,extra\ng1,1,2,3\ng2,4,5,6\n", "rna.csv")
    write("id,p1\na-b,7\n01,8\n", "protein.csv")
    write("id,time,event\nabsent,1,1\na-b,2,0\n01,3,1\n", "survival.csv")
    views = {"rna": "rna.csv", "protein": {"file": "protein.csv", "preprocess": "zscore"}}
    dataset = built(tmp_path, views=views, survival="survival.csv")
    assert dataset.views["rna"]["g2"].to_dict() == {"01": 4, "a-b": 5, "extra": 6}
    assert dataset.joined()["protein:p1"].tolist() == pytest.approx([0.5**0.5, -(0.5**0.5)])
    assert dataset.survival["time"].to_dict() == {"01": 3, "a-b": 2}
    assert dataset.sources["rna.csv"] == hashlib.sha256(rna.read_bytes()).hexdigest()
    notes = "\n".join(dataset.notes)
    assert "3 samples in columns (matched with the other tables)" in notes
    assert "survival: 2 of 3 samples used; 1 left out as not in any view (absent)" in notes
    assert "it lacks 1 (extra)" in notes


def test_views_settle_each_other_unless_both_axes_match(write, tmp_path):
    write("gene,s1,s2\ng1,1,2\ng2,3,4\n", "a.csv")
    write("id,p1\ns2,5\ns1,6\n", "b.csv")
    assert built(tmp_path, views={"a": "a.csv", "b": "b.csv"}).joined().loc["s1"].tolist() == [
        1,
        3,
        6,
    ]
    with pytest.raises(InputError, match=r"a\.csv: .*\n  Set samples"):
        built(tmp_path, views={"a": "a.csv", "b": "a.csv"})
    views = {"a": {"file": "a.csv", "samples": "columns"}, "b": "a.csv"}
    assert built(tmp_path, views=views).joined().index.tolist() == ["s1", "s2"]


def test_the_recipe_scales_over_the_shared_samples():
    dataset = built(
        FOLDER, bundled="acc", views=["mirna", "protein"], preprocess="rappoport_shamir"
    )
    assert dataset.views["mirna"].index.equals(dataset.joined().index)
    np.testing.assert_allclose(dataset.joined().std(), 1)
    assert "log(x + 1)" in dataset.notes[-2]
    assert dataset.notes[-2].count("log(x + 1)") == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"name": "acc", "survial": "s.csv"}, "Did you mean 'survival'"),
        ({"name": "ac"}, "Did you mean 'acc'"),
        ({"name": "acc", "views": ["mrna"]}, "Did you mean 'mirna'"),
        ({"name": "x", "views": {"a": {"file": "a", "sample": "rows"}}}, "views.a: .*'samples'"),
        ({"name": "x", "views": {"a": "a.csv", "b": {}}}, "'b' needs a file"),
        ({"name": "x", "views": {"a": "a.csv"}, "survival": {"time": "t"}}, "needs a file"),
        ({"name": "x", "generator": "gaussian", "params": {"n_sample": 5}}, "'n_samples'"),
        ({"name": "acc", "params": {"seed": 1}}, "params are for a generator"),
        ({"name": "acc", "preprocess": ["lg"]}, "Did you mean 'log'"),
        ({"name": "x", "views": {"a": {"r": "system('ls')"}}}, "pattern"),
    ],
)
def test_a_wrong_declaration_names_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        DatasetSpec.of(table)


def test_a_declaration_survives_json():
    view = {"file": "a.csv", "missing": -9, "preprocess": ["log", {"step": "top_variance", "n": 5}]}
    spec = DatasetSpec.of({"name": "x", "views": {"a": view}, "survival": "s.csv"})
    assert DatasetSpec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.live_r("survival")
def test_a_data_set_of_an_r_package(tmp_path):
    iris = built(
        tmp_path,
        views={"x": {"r": "datasets::iris", "drop_columns": "Species"}},
        classes={"r": "datasets::iris", "column": "Species"},
    )
    assert iris.views["x"].loc["150"].tolist() == [5.9, 3.0, 5.1, 1.8]
    assert iris.classes["150"] == "virginica"
    lung = built(
        tmp_path,
        views={"x": {"r": "survival::lung", "drop_columns": ["time", "status"]}},
        survival={"r": "survival::lung"},
    )
    assert (len(lung.survival), lung.survival["event"].sum()) == (228, 165)
    with pytest.raises(InputError, match="never joined by position"):
        built(tmp_path, views={"x": {"r": "datasets::cars"}}, survival={"r": "survival::lung"})
    with pytest.raises(InputError, match="no such data set"):
        built(tmp_path, views={"x": {"r": "datasets::irs"}})


@pytest.mark.parametrize("name", ["gaussian", "multiview", "timecourse"])
def test_a_seed_fixes_the_data(name):
    first = generate(name, seed=1).joined()
    pd.testing.assert_frame_equal(built(FOLDER, generator=name, params={"seed": 1}).joined(), first)
    assert not first.equals(generate(name, seed=2).joined())


def test_gaussian_classes_are_as_far_apart_as_asked():
    dataset = generate("gaussian", n_samples=6000, n_features=5, separation=3)
    centres = dataset.joined().groupby(dataset.classes).mean()
    assert pdist(centres).min() == pytest.approx(3, abs=0.1)


def test_survival_has_the_planted_hazard_ratio_and_censoring():
    dataset = generate("multiview", n_samples=30_000, n_features=2, hazard_ratio=3, censored=0.4)
    totals = dataset.survival.groupby(dataset.classes).sum()
    hazards = totals["event"] / totals["time"]
    assert hazards[3] / hazards[1] == pytest.approx(3, rel=0.07)
    assert dataset.survival["event"].mean() == pytest.approx(0.6, abs=0.01)


def test_time_courses_differ_where_the_truth_says():
    dataset = generate("timecourse", noise=0, genes_per_pattern=2, n_flat=3)
    view = dataset.views["expression"]
    assert view.columns[[0, 1, 6]].tolist() == ["c1_1", "c1_2", "c2_1"]
    for gene, (kind, odd) in dataset.clinical.iterrows():
        courses = np.log2(view.loc[gene].to_numpy()).reshape(3, 6)
        differs = (pdist(courses) > 1).tolist()
        odd_pairs = [odd in pair for pair in (("c1", "c2"), ("c1", "c3"), ("c2", "c3"))]
        assert differs == ([True] * 3 if kind == "DEP" else odd_pairs)
        assert (np.ptp(courses) == 0) == (kind == "flat")
    assert dataset.clinical["type"].value_counts().to_dict() == {
        "DEP": 8,
        "ODEP": 8,
        "SEP": 8,
        "flat": 3,
    }


def test_the_command(write):
    def run(*arguments):
        return CliRunner().invoke(main, ["datasets", *map(str, arguments)])

    assert {"acc", "timecourse"} < {entry["name"] for entry in json.loads(run("--json").stdout)}
    assert "leukaemia" in run().stdout
    assert "79 samples are in every view" in run("acc").stdout
    described = json.loads(run("gaussian", "--set", "n_samples=9", "--json").stdout)
    assert described["shapes"]["x"] == [9, 50]
    path = write("id,time,censored\n007,5,0\n008,6,1\n")
    assert "2 samples in rows" in run(path).stdout
    refused = run(path, "--as", "survival")
    assert (refused.exit_code, "event_values" in refused.stderr) == (2, True)
    shown = run(path, "--as", "survival", "--set", "event_values=[0]", "--json")
    assert json.loads(shown.stdout)["preview"] == [["007", 5, 1], ["008", 6, 0]]
    assert run("absent.csv").exit_code == 2
