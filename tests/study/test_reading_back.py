"""We read back the tables that we write, whatever the samples are called."""

import numpy as np
import pandas as pd
import pytest

from omiparity.core.dataset import Dataset
from omiparity.core.files import csv_by_id
from omiparity.datasets import read_labels, read_matrix
from omiparity.study.outside_labels import outside_labels
from omiparity.study.study_file import MethodSpec

ODD = [
    *("NA", "null", "nan", "001", "1.0", "1e3", "-1", "TRUE", "2020-01-01", "id", "é", "?", "-"),
    *("=1+1", "-a", "+b", "@c", "'=x", "''-y", "'q", "'-1", "#x", "!x", "sep=;"),
    *("a,b", "a;b", "a|b", "a b", "a\tb", 'a"b', "a\nb"),
]


def assert_read_back(ids, path):
    labels = pd.DataFrame({"cluster": np.arange(len(ids)) % 2 + 1}, ids)
    path.write_bytes(csv_by_id(labels).encode())
    assert list(read_labels(path).index) == ids
    matrix = pd.DataFrame(np.arange(2 * len(ids)).reshape(-1, 2) + 0.1, ids, ["-x", "axis2"])
    path.write_bytes(csv_by_id(matrix).encode())
    found = read_matrix(path, samples="rows")
    assert (list(found.index), list(found.columns)) == (ids, list(matrix.columns))
    assert (found.to_numpy() == matrix.to_numpy()).all()


@pytest.mark.parametrize("odd", ODD)
def test_an_odd_name_first_last_or_in_all(odd, tmp_path):
    plain = [f"s{number}" for number in range(5)]
    for ids in ([odd, *plain], [*plain, odd], [f"{odd}{name}" for name in plain]):
        assert_read_back(ids, tmp_path / "table.csv")


def test_any_line_break_in_a_name_is_read_as_a_line_feed(tmp_path):
    labels = pd.DataFrame({"cluster": [1, 2, 1]}, ["a\rb", "c", "d"])
    (tmp_path / "labels.csv").write_bytes(csv_by_id(labels).encode())
    assert list(read_labels(tmp_path / "labels.csv").index) == ["a\nb", "c", "d"]


@pytest.mark.parametrize("seed", range(10))
def test_mixtures_of_odd_names(seed, tmp_path):
    ids = np.random.default_rng(seed).choice(ODD, 8, replace=False).tolist()
    assert_read_back(ids, tmp_path / "table.csv")


def test_labels_of_a_patients_tumour_and_normal_sample_stay_apart(tmp_path):
    ids = [f"TCGA-AA-000{patient}-{kind}A" for patient in range(3) for kind in ("01", "11")]
    written = pd.DataFrame({"cluster": [1, 2] * 3}, ids)
    (tmp_path / "labels.csv").write_text(csv_by_id(written))
    dataset = Dataset("paired", {"rna": pd.DataFrame(np.eye(6), ids)})
    found = outside_labels(MethodSpec(name="ours", labels="labels.csv"), dataset, tmp_path)
    assert (list(found.index), list(found.astype(int))) == (ids, [1, 2] * 3)


@pytest.mark.parametrize(
    ("written", "kept"), [([0, -1, 1, 1], {"a": 0, "c": 1, "d": 1}), ([1, -1, 1, -1], None)]
)
def test_minus_one_in_a_file_is_unassigned_unless_it_is_a_sign(tmp_path, written, kept):
    labels = pd.Series(written, pd.Index(list("abcd"), name="id"), name="cluster")
    labels.to_csv(tmp_path / "labels.csv")
    dataset = Dataset("cohort", {"rna": pd.DataFrame({"gene": 1.0}, list("abcd"))})
    found = outside_labels(MethodSpec(name="dbscan", labels="labels.csv"), dataset, tmp_path)
    assert found.to_dict() == (kept or labels.to_dict())
