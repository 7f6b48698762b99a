"""Arguments, cases, rules for single fields and recorded values, as a port's author uses them."""

import runpy
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import omiparity as op
from omiparity.adapters.r.values import encode
from omiparity.cli import main
from omiparity.parity.python_literals import python_literal
from omiparity.parity.recordings import RecordingError
from tests.parity.ports import COUNTS, DAYS, FIRST, PORTS, PVALUES, SAMPLES, SECOND, TRIAL
from tests.support import in_r

pytestmark = pytest.mark.live_r
QUICK = {"isolate": False, "shrink": False, "battery": False}
BOTH = op.R("list(mean = mean(v), sd = sd(v), range = range(v))")


def both(v, ddof=1):
    return {"mean": v.mean(), "sd": v.std(ddof=ddof), "range": [v.min(), v.max()]}


def check(port, reference=BOTH, **options):
    return op.check_port(port, reference, **{"args": {"v": FIRST}} | QUICK | options)


def cases_given(**args):
    """Every case's arguments, as the port gets them."""
    seen = []
    code = op.R(f"length(list({', '.join(args)}))")
    result = op.check_port(
        lambda **got: seen.append(got) or len(got), code, args=args, isolate=False
    )
    return dict(zip(result.cases, seen, strict=True))


def test_counts_stay_counts_and_keep_their_samples():
    cases = cases_given(counts=op.matrix(COUNTS), samples=SAMPLES)
    assert {"all-zero row", "shuffled rows", "level with one member", "unused level"} <= set(cases)
    for given_args in cases.values():
        counts, samples = given_args["counts"], given_args["samples"]
        assert (counts.dtypes == np.int64).all()
        assert (counts >= 0).all(axis=None)
        assert list(counts.columns) == list(samples.index)
    assert (cases["all-zero row"]["counts"] == 0).all(axis=1).sum() == 1
    shuffled = cases["shuffled rows"]
    assert shuffled["counts"].loc[COUNTS.index, COUNTS.columns].equals(COUNTS)


def test_probabilities_times_and_statuses_stay_in_their_domains():
    for given_args in cases_given(p=PVALUES).values():
        assert ((given_args["p"] >= 0) & (given_args["p"] <= 1)).all()
    cases = cases_given(data=TRIAL[["time", "status", "arm"]])
    for given_args in cases.values():
        assert set(given_args["data"]["status"]) == {0, 1}
        assert (given_args["data"]["time"] >= 0).all()
    assert len(cases["events at time 0"]["data"].query("time == 0 and status == 1")) == 2
    assert cases["tied times"]["data"]["time"].nunique() < len(TRIAL) / 3


def test_a_generated_x_stays_in_the_domain_too():
    seen = []
    op.check_port(lambda x: seen.append(x) or x.sum(), "base::sum", COUNTS, isolate=False)
    assert len(seen) > 10
    assert all((x >= 0).all() and (x == x.round()).all() for x in seen)


def test_a_case_that_does_not_apply_is_listed_as_such():
    result = check(both, battery=["tied times", "ties"])
    assert list(result.cases) == ["your data", "ties"]
    assert "no survival time" in result.not_applicable["tied times"]
    assert "not applicable: tied times" in str(result)


def test_an_added_case_changes_only_what_it_names():
    def port(v, by):
        return v.clip(max=100).sum() * by

    options = {"args": {"v": FIRST, "by": 2}, "cases": {"large": {"v": FIRST * 1e3}}}
    assert list(check(port, op.R("sum(v) * by"), **options).failures) == ["large"]


def test_close_allows_what_it_says_and_no_more():
    values = np.geomspace(1e-3, 1e3, 100)

    def verdict(port, rule):
        return check(port, op.R("v"), args={"v": values}, fields={"value": rule}).verdict

    assert verdict(lambda v: v * 1.019, op.close(rtol=0.02)) == "equivalent"
    assert verdict(lambda v: v + 1e-4, op.close(rtol=0.02)) == "different"
    assert verdict(lambda v: v + 1e-4, op.close(atol=2e-4)) == "equivalent"
    assert verdict(lambda v: np.r_[-v[:2], v[2:]], op.close(outliers=0.02)) == "equivalent"
    assert verdict(lambda v: np.r_[-v[:3], v[3:]], op.close(outliers=0.02)) == "different"


def test_a_known_difference_passes_until_it_is_gone():
    fields = {"sd": op.known("divides by n")}
    biased = check(lambda v: both(v, 0), fields=fields)
    assert (biased.verdict, biased.passed, biased.known) == ("known", True, ("sd",))
    assert not check(lambda v: both(v, 0) | {"mean": 0.0}, fields=fields)
    mended = check(both, fields=fields)
    assert not mended.passed
    assert "sd no longer differs" in str(mended)


def test_a_known_difference_holds_only_in_its_cases():
    options = {"battery": ["ties"], "fields": {"sd": op.known("at ties", cases="ties")}}
    assert check(lambda v: both(v, len(set(v)) == len(v)), **options)
    assert list(check(lambda v: both(v, 0), **options).failures) == ["your data"]
    with pytest.raises(op.InputError, match="Did you mean 'ties'"):
        check(both, fields={"sd": op.known("at ties", cases="tie")})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fields": {"men": op.close(rtol=1e-12)}}, "Did you mean 'mean'"),
        ({"names": {"average": "mean"}}, "nothing named 'average'"),
        ({"fields": {"*": op.ignore("all of it")}}, "No values were compared"),
        ({"args": {"v": FIRST, "ddof": 1}}, "R does not use 'ddof'"),
    ],
)
def test_a_declaration_that_checks_nothing_is_no_pass(options, said):
    result = check(both, **options)
    assert not result.passed
    assert said in str(result)


def test_a_parameter_that_dots_swallow_is_no_pass():
    def welch(x, y, equal_var):
        return PORTS["t_test"].function(x, y, var_equal=False)

    result = check(welch, "stats::t.test", args={"x": FIRST, "y": SECOND, "equal_var": True})
    assert (result.passed, result.failures) == (False, {})
    assert "R does not use 'equal_var'" in str(result)


def test_a_battery_of_one_computation_is_no_pass(tmp_path):
    (tmp_path / "f.R").write_text("f <- function(x, v) mean(v)")
    options = {"args": None, "x": [0.0], "v": FIRST, "battery": True}
    result = check(lambda x, v: v.mean(), f"{tmp_path}/f.R:f", **options)
    assert not result.passed
    assert "give the data with args=" in str(result)


@pytest.mark.parametrize("code", ["typo(v)", "mean(w)", "mean(v", 'read.csv("absent.csv")'])
def test_a_mistake_in_the_r_code_is_never_a_shared_refusal(code):
    with pytest.raises(op.RSetupError):
        check(lambda v: np.ones(3) + np.ones(4), op.R(code))


def test_own_data_must_be_compared_whatever_the_battery_does():
    def port(x):
        return np.ones(3) + np.ones(4) if len(x) > 30 else x.sum()

    code = op.R('if (length(x) > 30) stop("too long") else sum(x)')
    options = {"args": None, "x": np.arange(40.5), "battery": ["noise"]}
    assert not check(port, code, **options)
    assert check(port, code, expect_error=True, **options)


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("port", [lambda v: v[99], lambda v: v + v[1:]])
def test_a_ports_error_names_its_line(port, isolate):
    assert f"(test_any_call.py, line {port.__code__.co_firstlineno})" in str(
        check(port, isolate=isolate)
    )


def test_the_line_to_paste_completes_the_check():
    def port(v):
        return {"average": v.mean(), "sd": v.std(ddof=1), "own": 3}

    lines = [
        line for line in str(check(port)).splitlines() if line.startswith("    ") and "={" in line
    ]
    pasted = eval(f"dict({' '.join(lines)})", {"op": op})
    assert pasted["names"] == {"average": "mean"}
    assert check(port, **pasted).passed


def test_the_command_line_has_the_same_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COUNTS.T.to_csv("x.csv")
    (tmp_path / "f.R").write_text(
        "f <- function(x) list(sum = sum(x), sd = sd(x), max = max(x), n = 1)"
    )
    (tmp_path / "f.py").write_text(
        "f = lambda x: dict(total=x.sum(), sd=x.std(), max=x.max() + 0.5)"
    )
    start = ["parity", "f.py:f", "f.R:f", "x.csv", "--no-battery", "--known", "sd@your data=by n"]
    start += ["--close", "max=atol:1"]
    first = CliRunner().invoke(main, start)
    assert (first.exit_code, "incomplete" in first.output) == (1, True), first.output
    (pasted,) = (line for line in first.output.splitlines() if "--ignore" in line)
    second = CliRunner().invoke(main, start + shlex.split(pasted))
    assert second.exit_code == 0, second.output
    assert "Fields: 3 compared, 1 ignored, 1 known to differ." in second.output


def test_other_random_starts_are_named():
    x = np.random.RandomState(3).normal(size=(40, 2))
    result = op.check_port("sklearn:kmeans", "r:kmeans", x, k=5, **QUICK)
    assert "Likely cause: other random starts" in str(result)


def test_a_port_with_its_own_generator_is_told_what_differs():
    def port(v, seed):
        draws = np.random.default_rng(seed).normal(size=3)
        return {"big": 1e6 * draws[0], "pair": [1e3 * draws[1], 3 * draws[2]]}

    code = op.R("list(big = 1e6 * rnorm(1), pair = c(1e3, 1) * rnorm(2) + 0 * v[1])")
    (failure,) = check(port, code, own_generator=True).cases["your data"].failures
    assert failure.name == "pair"
    assert failure.detail.startswith("[2] has mean")


def test_a_table_shrinks_and_both_scripts_show_the_difference(tmp_path):
    def port(formula, data):
        return data.groupby("arm", observed=True)["y"].std(ddof=0).max()

    code = op.R("max(aggregate(formula, data, sd)$y, na.rm = TRUE)")
    args = {"formula": op.Formula("y ~ arm"), "data": TRIAL}
    example = check(port, code, args=args, shrink=True).example
    small = example.args["data"]
    assert len(small) <= 4
    assert small.dtypes.equals(TRIAL.dtypes)
    r_script, python_script = example.write(tmp_path)
    by_arm = small.groupby("arm", observed=True)["y"]
    in_script = in_r("function(path) { source(path, local = TRUE); result }", str(r_script))
    assert in_script == pytest.approx(by_arm.std().max(), rel=1e-10)
    assert runpy.run_path(python_script)["result"] == by_arm.std(ddof=0).max()


_LITERALS = st.recursive(
    st.none()
    | st.floats()
    | st.integers(-9, 9)
    | st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=5)
    | st.sampled_from(
        [
            TRIAL[:3],
            DAYS,
            DAYS["end"] - DAYS["start"],
            COUNTS.to_numpy(),
            pd.Series([1, None], ["a", "b"], "Int64"),
            pd.Series(["a", None]),
            np.array([[np.nan, -np.inf]]),
            scipy.sparse.csc_array(np.eye(2)),
            op.R("mean", library="stats"),
        ]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(_LITERALS)
def test_a_python_literal_gives_the_value_again(value):
    again = eval(python_literal(value), {"np": np, "pd": pd, "op": op, "scipy": scipy})
    assert encode(again) == encode(value)


def test_r_values_are_recorded_and_replayed(tmp_path):
    code = op.R("list(by.arm = aggregate(events ~ arm, data, sum), n = nrow(data))")
    options = {"args": {"data": TRIAL}, "recordings": tmp_path}
    live = op.call_r(code, r_mode="record", **options)
    replayed = op.call_r(code, r_mode="replay", **options)
    expected = TRIAL.groupby("arm", observed=True)["events"].sum().tolist()
    assert (live["by.arm"]["events"].tolist(), live["n"]) == (expected, len(TRIAL))
    pd.testing.assert_frame_equal(replayed["by.arm"], live["by.arm"])
    with pytest.raises(RecordingError):
        op.call_r(code, {"data": TRIAL.assign(events=1)}, r_mode="replay", recordings=tmp_path)
    with pytest.raises(ValueError, match="no such thing"):
        op.call_r(op.R('stop("no such thing")'))


def test_a_recording_depends_on_the_code_and_files_that_the_call_reaches(tmp_path):
    script, weights = tmp_path / "f.R", tmp_path / "w.csv"
    code = f'w <- function() read.csv("{weights}")$w\n'
    code += "f <- function(v) sum(v) * w()\ng <- function() 1\n"
    script.write_text(code)
    weights.write_text("w\n2\n")

    def replay(mode="replay", v=FIRST):
        options = {"recordings": tmp_path / "kept", "r_mode": mode, "args": {"v": v}}
        return check(lambda v: 2 * v.sum(), f"{script}:f", **options)

    assert replay("record")
    script.write_text("# A comment\n" + code.replace("function() 1", "function() 2"))
    assert replay(v=np.nextafter(FIRST, 9))
    script.write_text(code.replace("$w", "$w + 1"))
    with pytest.raises(RecordingError, match="R code has changed"):
        replay()
    script.write_text(code)
    weights.write_text("w\n3\n")
    with pytest.raises(RecordingError, match=r"w\.csv, which the R code reads, has changed"):
        replay()


def test_a_tiny_input_that_changes_makes_a_recording_stale(tmp_path):
    options = {"recordings": tmp_path, "args": {"v": np.array([0.5, 1e-30])}}
    assert check(lambda v: np.log(v), op.R("log(v)"), r_mode="record", **options)
    options["args"] = {"v": np.array([0.5, 1e-20])}
    with pytest.raises(RecordingError, match="has changed"):
        check(lambda v: np.log(v), op.R("log(v)"), r_mode="replay", **options)


@pytest.mark.parametrize("name", ["fold_changes", "sum_of_residuals", "sparse_transpose"])
def test_a_replay_judges_as_live_r_does(name, tmp_path):
    live, replayed = (
        PORTS[name].check(recordings=tmp_path, r_mode=mode, battery=["shuffled rows"])
        for mode in ("record", "replay")
    )
    assert replayed.passed
    assert list(map(str, replayed.cases.values())) == list(map(str, live.cases.values()))


def test_the_function_of_a_package_runs_with_it_attached():
    result = check(
        lambda data, G: {"G": G},
        "mclust::Mclust",
        args={"data": SECOND, "G": 2},
        fields={"*": op.ignore("not ported"), "G": op.close()},
    )
    assert result.passed, result
