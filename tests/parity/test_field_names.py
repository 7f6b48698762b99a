"""Fields pair across Python's and R's spellings, but never by a guess."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp

import omiparity as op
from omiparity.core.fit import Fit
from omiparity.parity.field_names import partners


def verdict(ours, theirs, **options):
    return op.compare(Fit(values=ours), Fit(values=theirs), **options).verdict


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["log_fc", "ave_expr", "b"], ["logFC", "AveExpr", "B"]),
        (["Coef", "Std_Err", "z", "P>|z|"], ["Estimate", "Std_ Error", "z value", "Pr(>|z|)"]),
        (["p", "labels"], ["Pr(>|z|)", "cluster"]),
        (["C(g)[T_a]", "C(g)[T_A]"], ["ga", "gA"]),
        (["pvalue", "p"], ["PValue", "Pr(>|t|)"]),
    ],
)
def test_spellings_pair(ours, theirs):
    assert partners(ours, theirs[::-1]) == dict(zip(ours, theirs, strict=True))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["log_fc"], ["logFC", "LogFC"]),
        (["p", "pval"], ["Pr(>|z|)"]),
        (["q25"], ["q2_5"]),
        (["logFC"], ["log2FC"]),
    ],
)
def test_what_is_ambiguous_or_another_name_does_not(ours, theirs):
    assert partners(ours, theirs) == {}


def test_a_respelt_field_is_compared():
    assert verdict({"log_fc": 1.5}, {"logFC": 1.5}) == "identical"
    assert verdict({"log_fc": -1.5}, {"logFC": 1.5}) == "different"


def test_a_field_that_the_user_ignores_pairs_with_nothing():
    ours, theirs = {"n": 1, "p": 3}, {"n": 1, "p_value": 0.5}
    assert verdict(ours, theirs, fields={"p": op.ignore("a count")}) == "incomplete"


@pytest.mark.live_r
def test_private_attributes_are_not_data():
    def t_test(v):
        return ttest_1samp(v, 0)

    r = op.R("t.test(v)[c('statistic', 'p.value', 'parameter')]")
    args = {"v": np.array([0.3, 1.2, -0.4, 2.2, 0.9])}
    assert op.check_port(
        t_test, r, args=args, names={"df": "parameter"}, battery=False, isolate=False
    )
