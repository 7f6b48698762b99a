import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omiparity import InputError
from omiparity.datasets import match_identifiers, read_labels, read_matrix, read_survival
from omiparity.datasets.identifiers import as_r_spells
from tests.support import in_r


def column(ids, values=None):
    return pd.DataFrame({"v": values or range(len(ids))}, index=ids, dtype=float)


@pytest.mark.parametrize(
    "spelling",
    ["TCGA-AB-2934-03", "TCGA.AB.2934.03", "tcga.ab.2934", "TCGA-AB-2934-03A-01T-0736-13"],
)
def test_barcodes_are_one_patient(spelling):
    assert read_matrix(column([spelling])).index.tolist() == ["TCGA-AB-2934"]


def test_tissues_are_not_mixed():
    frame = column(["TCGA-AB-0001-11", "TCGA-AB-0001-06", "TCGA-AB-0001-01", "TCGA-AB-0002-11"])
    tumours = read_matrix(frame)
    assert tumours["v"].to_dict() == {"TCGA-AB-0001": 2}
    assert "other tissue (TCGA-AB-0001-11, TCGA-AB-0002-11)" in tumours.attrs["notes"][0]
    assert "(TCGA-AB-0001-06)" in tumours.attrs["notes"][0]
    assert read_matrix(frame, tissue="normal")["v"].tolist() == [0, 3]
    assert read_matrix(frame, tissue=[6])["v"].tolist() == [1]
    assert read_matrix(frame, tissue="all").index.tolist() == frame.index.tolist()
    with pytest.raises(InputError, match="Set tissue"):
        read_matrix(frame.iloc[:1])


def test_repeats():
    frame = column(["a", "b", "a", "b", "c"], [1, 2, 1, 3, 4])
    with pytest.raises(InputError, match=r"disagree: b\. .* differ in 'v'"):
        read_matrix(frame)
    assert read_matrix(frame, repeats="first")["v"].to_dict() == {"a": 1, "b": 2, "c": 4}
    assert read_matrix(frame, repeats="drop")["v"].to_dict() == {"a": 1, "c": 4}


@pytest.mark.live_r
def test_spelling_is_make_names():
    ids = ["007", "a-b", "a b", "_a", ".5", ".a", "a_b", "1e5", "é1", "-x", "a+b/c"]
    assert [as_r_spells(one) for one in ids] == list(in_r("function(x) make.names(x)", ids))


def test_r_spelling_is_matched_and_nothing_else():
    first = column(["X007", "a.b", "X7", "c-d", "e.f", "e-f"])
    second = column(["e-f", "c d", "a-b", "007"])
    matched, notes = match_identifiers({"labels": first["v"], "clinical": second}, spelling="exact")
    assert matched["labels"].index.tolist() == ["007", "a-b", "X7", "c-d", "e.f", "e-f"]
    assert matched["clinical"]["v"].to_dict() == {"007": 3, "a-b": 2, "e-f": 0}
    assert "clinical: 3 of 4 samples used; 1 left out as not in labels (c d)" in notes[-1]
    with pytest.raises(InputError, match="R's spelling of each of"):
        match_identifiers({"a": column(["a.b"]), "b": column(["a-b", "a b"])})


def test_tables_are_never_joined_by_position(write):
    named = column(["1", "3", "4"])
    with pytest.raises(InputError, match="never joined by position"):
        match_identifiers({"a": named, "b": pd.Series([5, 6, 7])})
    numbered = write('"","x"\n"1",2\n"2",NA\n"3",1\n')
    with pytest.raises(InputError, match="never joined by position"):
        match_identifiers({"a": named, "b": read_labels(numbered)})
    matched, _ = match_identifiers({"a": named, "b": read_labels(numbered, id_column=1)})
    assert matched["b"].to_dict() == {"1": 2, "3": 1}


def test_no_shared_sample_shows_both_spellings():
    with pytest.raises(InputError, match="a has '007'; b has '7'"):
        match_identifiers({"a": column(["007"]), "b": column(["7"])})


@given(st.permutations(range(8)), st.sampled_from(["TCGA-AB-{:04}-01", "tcga.ab.{:04}"]))
def test_order_and_spelling_do_not_change_the_join(order, spelling):
    labels = pd.Series(range(8), [f"TCGA.AB.{n:04}.01A" for n in range(8)])
    survival = pd.DataFrame({"time": order, "event": 1}, [spelling.format(n) for n in order])
    matched, _ = match_identifiers({"labels": labels, "survival": read_survival(survival)})
    assert matched["survival"]["time"].to_dict() == matched["labels"].to_dict()
