"""A port must not pass by leaving out, or misnaming, what it gets wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import omiparity as op

SAMPLE = np.array([2.1, 3.4, 1.9, 5.0, 4.2, 3.3])


def t_test(x, alternative="two-sided"):
    found = stats.ttest_1samp(x, 0, alternative=alternative, nan_policy="omit")
    return {"statistic": found.statistic, "pvalue": found.pvalue}


def forgets_on_missing_values(x):
    return t_test(x) | ({} if np.isnan(x).any() else {"parameter": len(x) - 1})


def check(port, reference="stats::t.test", x=SAMPLE, **options):
    rest = ("parameter", "conf.int", "estimate", "null.value", "stderr")
    options.setdefault("fields", dict.fromkeys(rest, op.ignore("not ported")))
    return op.check_port(
        port, reference, x, isolate=False, shrink=False, **{"battery": False} | options
    )


@pytest.mark.live_r
def test_scipys_name_for_a_pvalue_is_compared():
    assert check(t_test)
    assert not check(lambda x: t_test(x, "less"))
    assert not check(lambda x: {"statistic": t_test(x)["statistic"]})


@pytest.mark.live_r
def test_none_and_dropped_fields_do_not_pass():
    fields = {"*": op.ignore("not ported"), "parameter": op.close()}
    assert check(forgets_on_missing_values, fields=fields)
    assert not check(lambda x: t_test(x) | {"parameter": None}, fields=fields)
    forgetful = check(forgets_on_missing_values, battery=["missing values"], fields=fields)
    assert list(forgetful.failures) == ["missing values"]
    x = SAMPLE.reshape(3, 2)
    assert not check(lambda x: {"center": x.mean(0)}, "stats::prcomp", x, shapes={"x": "embedding"})


def test_compare_needs_a_value():
    nothing = op.Fit(embedding=np.full((3, 2), np.nan))
    assert not op.compare(nothing, nothing).passed
    theirs = op.Fit(values={"method": "a test", "size": 3.0})
    assert not op.compare(op.Fit(values={"method": "a test"}), theirs).passed


def test_a_port_is_not_its_own_reference():
    with pytest.raises(ValueError, match="both py:kmeans"):
        op.check_port("py:kmeans", "py:kmeans", k=2)


@pytest.mark.parametrize("name", ["P.Value", "adj.P.Val", "padj", "FDR", "PValue", "Pr(>|t|)"])
def test_pvalues_under_other_names_are_compared_one_by_one(name):
    ours, theirs = (op.Fit(values={name: np.array([0.9, small])}) for small in (1e-9, 1e-104))
    assert not op.compare(ours, theirs).passed


@pytest.mark.live_r
@pytest.mark.parametrize(
    "result", ["sort(labels)", "data.frame(sample = rev(names(labels)), cluster = rev(labels))"]
)
def test_labels_that_r_names_go_to_their_own_rows(tmp_path, result):
    script = tmp_path / "method.R"
    script.write_text(f"f <- function(x) {{ labels <- cutree(hclust(dist(x)), 2); {result} }}")
    x = pd.DataFrame([0.0, 9.0, 0.1, 9.1], index=list("abcd"))
    assert list(op.fit(f"{script}:f", x).labels) == [1, 2, 1, 2]


@pytest.mark.live_r
def test_a_forgotten_parameter_is_bad_input():
    with pytest.raises(op.InputError, match="needs k"):
        op.check_port("py:kmeans", "r:kmeans")
