"""What a method says of itself, and how a problem is cut."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist

import omiparity as op
from omiparity.adapters.lookup import as_method, named_steps
from omiparity.adapters.method import PythonMethod
from omiparity.adapters.problem import as_problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.registry import all_methods
from tests.support import blobs, seeds


def test_our_methods_are_built_in_and_come_from_their_folders():
    for method in all_methods().values():
        assert method.built_in
        assert all(file.is_file() for file in method.files)
        assert method.runs_in_r == bool(method.needs) == (method.engine == "r")
    assert [file.name for file in as_method("r:hclust").files][-1] == "hclust.R"
    assert as_method("py:nnet").files[0].parent.name == "nnet"


def test_a_name_does_not_make_a_method_ours_or_keep_it_out_of_r():
    spec = as_method("py:kmeans").spec
    lookalike = PythonMethod(spec, lambda problem, **params: None)
    assert lookalike.name == "py:kmeans"
    assert not lookalike.built_in
    in_r = RMethod(spec, "stats::kmeans", __file__, engine="mylab")
    assert in_r.runs_in_r
    assert not in_r.built_in


def test_a_chain_answers_for_both_steps(tmp_path):
    (tmp_path / "mine.py").write_text("def cluster(x): ...")
    chain = as_method("r:kpca+mine.py:cluster", tmp_path)
    assert (chain.runs_in_r, chain.built_in, chain.needs) == (True, False, ("kernlab",))
    assert chain.files[-1] == tmp_path / "mine.py"
    assert as_method("py:kpca+py:kmeans").built_in


def test_asking_about_a_users_method_does_not_run_it(tmp_path):
    (tmp_path / "untouched.py").write_text("raise SystemExit")
    for name in ("untouched.py:f", "untouched:f"):
        (step,) = named_steps(name, tmp_path)
        assert not step.built_in
        assert not step.runs_in_r
    assert "untouched" not in sys.modules


@given(seeds, st.integers(2, 12))
def test_rows_are_taken_alike_from_every_kind_of_input(seed, size):
    rng = np.random.default_rng(seed % 2**32)
    x = pd.DataFrame(rng.normal(size=(12, 5)), [f"s{row}" for row in range(12)])
    rows = rng.permutation(12)[:size]
    expected = x.iloc[rows]
    views = {"a": x.iloc[:, :2], "b": x.iloc[::-1, 2:]}
    for data, numbers in (
        (x, expected),
        (views, expected),
        (op.Distances(pdist(x), x.index), pdist(expected)),
        (op.Kernel(np.outer(x[0], x[0]), x.index), np.outer(expected[0], expected[0])),
    ):
        part = as_problem(data, x[0].iloc[::-1]).take_rows(rows)
        assert_array_equal(part.numbers, numbers)
        assert_array_equal(part.y, expected[0])
        assert part.ids == tuple(expected.index)


def test_columns_of_views_are_counted_side_by_side():
    x = pd.DataFrame(blobs(4, 5), columns=list("abcde"))
    part = as_problem({"one": x[["a", "b"]], "two": x[["c", "d", "e"]]}).take_columns(
        np.r_[1, 3, 4]
    )
    assert part.joined().features.tolist() == ["one:b", "two:d", "two:e"]
    assert_array_equal(part.numbers, x[["b", "d", "e"]])


def test_views_of_other_samples_are_never_joined_by_position():
    x = pd.DataFrame(blobs(4, 2), list("abcd"))
    with pytest.raises(op.InputError, match="same samples"):
        _ = as_problem({"one": x, "two": x.iloc[::-1]}).numbers


@given(seeds)
def test_rmkl_lpp_numbers_its_clusters_by_their_first_sample(seed):
    labels = op.fit("py:rmkl-lpp", blobs(30, 4), k=4, seed=seed, iter_max=1, nstart=3).labels
    assert pd.unique(labels).tolist() == [1, 2, 3, 4]
