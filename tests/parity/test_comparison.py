"""``op.compare``, and above all what it must not pass."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import omiparity as op
from omiparity.adapters.users.results import as_returned
from omiparity.parity.causes import cause_of_numbers
from omiparity.parity.comparison import compare_fits
from omiparity.parity.rules import Rules

NAN, INF = np.nan, np.inf
TABLE = pd.DataFrame({"statistic": [900.0, 3.0], "p": [1e-12, 1e-10]}, index=["a", "b"])
NAMED = pd.Series([1.0, 2.0], ["a", "b"])
MASKED = np.ma.MaskedArray([1, 0, 3], [False, True, False])


def compared(port, reference, shapes=(), names=()):
    rules = Rules().declaring(dict(shapes), dict(names))
    return compare_fits(as_returned(port), as_returned(reference), rules)


@pytest.mark.parametrize(
    ("port", "reference"),
    [
        ([1.0, 2.0 + 1e-7], np.array([1.0, 2.0])),
        ([NAN, 2.0], np.array([1.0, 2.0])),
        ([1.0, 2.0], np.array([NAN, 2.0])),
        ([5.0, INF], np.array([1.0, INF])),
        ([1.0, -INF], np.array([1.0, INF])),
        ([1e-300], np.array([0.0])),
        ([10**9 + 1], np.array([10**9])),
        (1.0, np.ones(3)),
        ([], np.ones(1)),
        (np.ones((2, 3)), np.ones((3, 2))),
        (np.ones(6), np.ones((3, 2))),
        ([1, 0, 3], MASKED),
        ([1 + 1j], np.ones(1)),
        (object(), 1.0),
        ("one", 1.0),
        ({"x": 1.0}, 1.0),
        ([[1.0], [1.0, 2.0]], np.ones((2, 2))),
        (NAMED.set_axis(["b", "a"]), NAMED),
        ({"a": 2.0, "b": 1.0}, NAMED),
        (["x", "y"], pd.Categorical(["x", None])),
        (["y", "x"], pd.Categorical(["x", "y"])),
        ([2, 1, 3], np.array([1, 2, 3])),
        (TABLE.assign(p=0.0), TABLE),
        (TABLE.assign(p=0.0).to_numpy(), TABLE),
        (TABLE.set_axis(["b", "a"]), TABLE),
        (TABLE.to_numpy()[:, :1], TABLE),
        ([np.ones(2)], [np.ones(2), np.ones(3)]),
        ([np.ones(2), None], [np.ones(2), np.ones(3)]),
        ([np.ones(2)] * 3, [np.ones(2)] * 2),
        (1.0, {"deep": 1.0}),
        ({"deep": {"er": 2.0}}, {"deep": {"er": 1.0}}),
        ({"big": 1e9, "p_value": [0.5, 2e-20]}, {"big": 1e9, "p.value": np.array([0.5, 1e-20])}),
    ],
)
def test_difference_is_not_hidden_by_a_field_that_agrees(port, reference):
    comparison = compared({"same": 1.0, "field": port}, {"same": 1.0, "field": reference})
    assert comparison.verdict == "different"
    assert not comparison
    assert comparison.failures[0].name.startswith("field")


@pytest.mark.parametrize(
    ("port", "reference"),
    [
        ([1, None, 3], MASKED),
        (pd.array([1, None, 3]), MASKED),
        ([[1.0, 2.0], [3.0, 4.0]], np.array([[1.0, 2.0], [3.0, 4.0]])),
        ({"b": 2.0, "a": 1.0}, NAMED),
        ([1.0, 2.0], NAMED),
        (["x", None], pd.Categorical(["x", None])),
        ([1, 2], pd.Categorical(["1", "2"])),
        (TABLE[["p", "statistic"]], TABLE),
        (TABLE.to_numpy(), TABLE),
        (TABLE.to_dict("list"), TABLE),
        (np.eye(2), [np.array([1.0, 0.0]), np.array([0.0, 1.0])]),
        (namedtuple("Result", "p_value")(0.5), {"p.value": 0.5}),
    ],
)
def test_same_values_in_another_container_are_identical(port, reference):
    for wrap in (lambda value: {"field": value}, lambda value: value):
        comparison = compared(wrap(port), wrap(reference))
        assert comparison.verdict == "identical", comparison
        assert comparison.compared_values
        assert not comparison.not_compared


def test_named_values_are_matched_by_their_names():
    assert compared(NAMED[::-1], NAMED).verdict == "equivalent"


def test_fields_that_one_side_lacks_are_listed():
    comparison = compared(
        {"a": 1, "n": {"x": 1}, "own": 0}, {"a": 1, "b": 2, "n": {"x": 1, "y": 2}}
    )
    assert comparison.verdict == "incomplete"
    assert set(comparison.not_compared) == {"b", "n.y", "own"}


@pytest.mark.parametrize("name", ["labels", "cluster", "clustering", "embedding"])
def test_the_main_field_is_required(name):
    assert not compared({"size": 2}, {"size": 2, name: np.array([1, 2])})


def test_mapped_field_is_compared_and_required():
    reference = {"tot.withinss": 4.0, "iter": 2}
    names = {"inertia": "tot.withinss"}
    assert compared({"inertia": 4.0, "iter": 2}, reference, names=names).not_compared == ()
    assert not compared({"inertia": 5.0, "iter": 2}, reference, names=names)
    assert not compared({"iter": 2}, reference, names=names)


def test_a_bare_vector_is_a_partition_only_if_declared():
    port, reference = [2, 2, 1], np.array([1, 1, 2])
    assert "declare a partition" in compared(port, reference).failures[0].cause
    assert compared(port, reference, {"value": "partition"}).verdict == "equivalent"


def test_a_ports_name_for_a_bare_result_does_not_undo_a_declaration():
    assert not compared({"p": [0.5, 0.0]}, np.array([0.5, 1e-20]), {"value": "pvalues"})
    assert not compared({"labels": [2, 1]}, np.array([1, 2]), {"value": "numbers"})


def test_missing_values_alone_are_no_evidence():
    assert not compared([NAN], np.array([NAN])).compared_values


def test_tolerance_follows_the_reference():
    r, port = op.Fit(values={"a": [1.0]}, versions={"R": "4.5"}), op.Fit(values={"a": [1.5]})
    assert not op.compare(r, port, tolerance=0.4)
    assert not op.compare(port, r, tolerance=0.4)
    with pytest.raises(op.InputError, match="tolerance"):
        op.compare(port, r, tolerance=NAN)


def test_fits_of_other_rows_differ():
    labels = np.array([1, 2])
    assert not op.compare(
        op.Fit(labels=labels, ids=("a", "b")), op.Fit(labels=labels, ids=("b", "a"))
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3)), min_size=1, max_size=6))
def test_partitions_pass_exactly_when_they_group_the_same_pairs(rows):
    a, b = np.array(rows).T
    same_pairs = ((a[:, None] == a) == (b[:, None] == b)).all()
    assert op.compare(op.Fit(labels=a), op.Fit(labels=b)).passed == same_pairs


def tree(merge, height):
    return {"merge": np.array(merge), "height": np.array(height, dtype=float)}


def test_only_equal_independent_merges_may_swap():
    first, swapped = [[-1, -2], [-3, -4], [1, 2]], [[-3, -4], [-1, -2], [1, 2]]
    shapes = {"merge": "tree"}
    assert (
        compared(tree(swapped, [1, 1, 5]), tree(first, [1, 1, 5]), shapes).verdict == "equivalent"
    )
    assert not compared(tree(swapped, [1, 2, 5]), tree(first, [1, 2, 5]), shapes)


def test_a_tree_names_its_first_other_merge_and_the_tie():
    reference = tree([[-1, -2], [-3, 1]], [1, 2])
    tied = compared(tree([[-2, -3], [-1, 1]], [1, 2]), reference, {"merge": "tree"}).failures[0]
    assert tied.detail == "merge 1 joins rows {2} and {3}, and R's joins rows {1} and {2}"
    assert tied.tie.startswith("A tie lies there")
    apart = compared(tree([[-2, -3], [-1, 1]], [1.5, 2]), reference, {"merge": "tree"})
    assert not apart.failures[0].tie


@given(st.integers(3, 2000))
def test_bessel_factor_is_named_with_its_n(n):
    theirs = np.array([0.3, 1.7, 2.9])
    assert f"√(n/(n−1)) for n = {n}" in cause_of_numbers(theirs * np.sqrt(n / (n - 1)), theirs)


def test_unrelated_numbers_get_no_cause():
    assert cause_of_numbers(np.array([0.3, 5.1, 2.2]), np.array([1.7, 0.4, 9.0])) == ""
