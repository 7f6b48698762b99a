"""Survival and competing risks."""

import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import multivariate_logrank_test

import omiparity as op


def test_lifelines_cox(parity, patients):
    def lifelines_cox(data):
        return CoxPHFitter().fit(data, "time", "status", formula="age + arm").summary

    r = op.R("coef(summary(coxph(Surv(time, status) ~ age + arm, data)))", "survival")
    fields = dict.fromkeys(["*95%", "cmp to", "-log2(p)"], op.ignore("not in R's table"))
    fields["*"] = op.known("does not converge", cases=["level with one member", "unused level"])
    parity(lifelines_cox, r, args={"data": patients}, fields=fields, tolerance=1e-3)


def test_lifelines_logrank(parity, patients):
    def lifelines_logrank(data):
        test = multivariate_logrank_test(data["time"], data["arm"], data["status"])
        return {"chisq": test.test_statistic, "pvalue": test.p_value}

    r = op.R("survdiff(Surv(time, status) ~ arm, data)[c('chisq', 'pvalue')]", "survival")
    parity(lifelines_logrank, r, args={"data": patients})


def test_pycmprsk_regression(parity, patients):
    pycmprsk = pytest.importorskip("pycmprsk", reason="pycmprsk needs Python 3.13")
    covariates = op.matrix(patients[["age", "visits"]])
    args = {"ftime": patients["time"], "fstatus": patients["cause"], "cov1": covariates}
    tied = ["ties", "duplicate rows", "tied times"]
    fields = {
        "res": op.known("a row for each event, and in R for each distinct time", cases=tied),
        "*": op.known("another fit, if a censoring lies there too", cases="events at time 0"),
        "tfs": op.ignore("a placeholder here"),
        "coef_names": op.ignore("R keeps them on coef"),
    }
    parity(pycmprsk.crr, "cmprsk::crr", args=args, fields=fields)


def test_pycmprsk_incidence(parity, patients):
    pycmprsk = pytest.importorskip("pycmprsk", reason="pycmprsk needs Python 3.13")

    def pycmprsk_cuminc(ftime, fstatus, group):
        found = pycmprsk.cuminc(ftime, fstatus, group)
        return {**found.curves, "Tests": found.tests}

    args = {"ftime": patients["time"], "fstatus": patients["cause"], "group": patients["arm"]}
    fields = {"Tests": op.known("NaN where R marks no test by -1", cases="level with one member")}
    parity(pycmprsk_cuminc, "cmprsk::cuminc", args=args, fields=fields)
