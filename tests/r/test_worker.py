import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import omiparity as op
from omiparity.adapters.r.environments import installed_environments
from omiparity.adapters.r.session import Call, Session
from omiparity.core.errors import TimeLimitError
from tests.support import blobs, call_r, in_r, r_case

pytestmark = pytest.mark.live_r


def r_pid():
    return in_r("function() Sys.getpid()")


def assert_gone(*pids):
    def living():
        found = (psutil.Process(pid) for pid in pids if psutil.pid_exists(pid))
        return [process for process in found if process.status() != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if not living():
                return
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    pytest.fail(f"still running: {living()}")


def test_one_worker_serves_many_calls_and_survives_an_error():
    pid = r_pid()
    with pytest.raises(op.RError, match=r"^no such thing: é$"):
        in_r('function() stop("no such thing: é")')
    assert r_pid() == pid != os.getpid()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('{ message("goodbye"); quit("no", 0) }', r"(?s)R quit \(status 0\).*goodbye"),
        ("tools::pskill(Sys.getpid(), 11)", "(?s)R crashed.*[Ss]eg"),
        ("tools::pskill(Sys.getpid(), 9)", r"R crashed \(Killed"),
    ],
)
def test_after_r_dies_the_next_call_works(code, message):
    pid = r_pid()
    with pytest.raises(op.WorkerError, match=message):
        in_r(f"function() {code}")
    assert_gone(pid)
    assert r_pid() != pid


def test_the_time_limit_kills_r_and_its_children():
    pid, folder = r_pid(), in_r("function() tempdir()")
    child = int(in_r('function() system("sleep 600 >/dev/null & echo $!", intern = TRUE)'))
    with pytest.raises(TimeLimitError, match=r"0\.2 s"):
        call_r("function() repeat {}", time_limit=0.2)
    assert_gone(pid, child)
    assert not in_r("function(folder) dir.exists(folder)", folder)


def test_ctrl_c_stops_r():
    pid = r_pid()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        in_r("function() repeat {}")
    signal.signal(signal.SIGINT, previous)
    assert_gone(pid)
    assert in_r("function() 1 + 1") == 2


def test_r_does_not_outlive_a_caller_that_is_killed(tmp_path):
    script = tmp_path / "spin.R"
    script.write_text("spin <- function() repeat {}")
    code = f"""
from pathlib import Path
from omiparity.adapters.r.session import Call, session_for
print(session_for().call(Call(function="base::Sys.getpid")).value, flush=True)
session_for().call(Call(function="spin", scripts=[Path({str(script)!r})]))
"""
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", code], stdout=subprocess.PIPE, env=variables
    ) as caller:
        pid = int(caller.stdout.readline())
        time.sleep(0.2)
        caller.kill()
    assert_gone(pid)


def test_threads_take_turns():
    x = blobs(30, 3)
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(lambda seed: op.fit("r:kmeans", x, k=5, seed=seed), range(12)))
    for seed, fit in enumerate(fits):
        assert_array_equal(fit.labels, op.fit("py:kmeans", x, k=5, seed=seed).labels)


def test_warnings_come_back_and_printing_does_not_disturb():
    answer = call_r('function() { warning("a"); cat("noise"); system("echo x"); warning("b"); 1 }')
    assert (answer.value, answer.warnings) == (1, ("a", "b"))


def test_only_the_call_is_timed():
    script = "{ Sys.sleep(0.5); function(x) Sys.sleep(0.01) }"
    start = time.perf_counter()
    seconds = call_r(script, np.zeros(10**6)).seconds
    assert 0.01 <= seconds <= time.perf_counter() - start - 0.5


@given(st.lists(st.integers(0, 2**64 - 1), min_size=2))
def test_every_bit_pattern_crosses(patterns):
    doubles = np.array(patterns, np.uint64).view(np.float64)
    doubles[np.isnan(doubles)] = np.nan  # every NaN is NA to R
    assert in_r("function(x) x", doubles).tobytes() == doubles.tobytes()


@given(st.binary())
def test_bytes_cross(content):
    assert in_r("function(x) x", content) == content


def test_r_sees_all_17_digits():
    given, expected = r_case(36)
    printed = in_r('function(x) paste(sprintf("%.17g", x), collapse = ",")', given["x"])
    assert f"[{printed}]" == expected["digits_17"]


def test_missing_values_and_names_cross_both_ways():
    made = """list(real = c(a = NA, b = NaN, c = -0), integer = c(1L, NA),
        logical = c(x = NA, y = TRUE),
        text = c("NA", NA, "é"), factor = factor(c("b", NA, "a")), nothing = NULL,
        table = data.frame(n = c(NA, 2L), s = c("u", "v"), row.names = c("007", "x y")))"""
    value = in_r(f"function() {made}")
    assert value["integer"].tolist() == [1, None]
    assert value["text"].tolist() == ["NA", None, "é"]
    assert value["table"].loc["007", "n"] is pd.NA
    assert in_r(f"function(x) identical(x, {made})", value)


def test_a_matrix_keeps_its_layout_and_names():
    x = np.arange(6.0).reshape(2, 3)
    assert in_r("function(x) x[2, 1]", x) == 3
    named = in_r('function() matrix(1:6, 2, dimnames = list(c("a", "b"), c("u", "v", "w")))')
    assert named.loc["b", "v"] == 4


def test_text_is_never_run_as_code():
    hostile = '"); quit(); ("`$(x)'
    x = pd.DataFrame(blobs(4, 2), index=[hostile, "b", "c", "d"], columns=[hostile, "e"])
    assert op.fit("r:hclust", x, k=2).ids[0] == hostile
    assert in_r("function(...) list(...)", **{hostile: hostile}) == {hostile: hostile}


def test_a_private_r_has_the_usual_packages_and_none_of_the_users_settings(tmp_path, monkeypatch):
    environment = installed_environments()[0]
    if environment.prefix is None:
        pytest.skip("the user's own R reads .Renviron")
    (tmp_path / ".Renviron").write_text(f"R_LIBS={tmp_path}\n")
    (tmp_path / ".Rprofile").write_text('Sys.setenv(FROM_PROFILE = "yes")\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    with closing(Session(environment)) as session:
        assert str(tmp_path) not in session.call(Call(function="base::.libPaths")).value
        assert session.call(Call(function="base::Sys.getenv", args=["FROM_PROFILE"])).value == ""
        attached = session.call(Call(function="base::search")).value
    assert {"package:stats", "package:methods", "package:datasets"} <= set(attached)


def test_what_r_returns_may_be_changed():
    found = in_r(
        "function(x) list(x, x[, 1], data.frame(x), dist(x), `colnames<-`(x, 1:2))", np.eye(2)
    )
    matrix, vector, table, distances, named = found
    matrix[0, 0] = vector[0] = table.iloc[0, 0] = distances.condensed[0] = named.iloc[0, 0] = 7.0
    assert named.to_numpy().tolist() == table.to_numpy().tolist() == [[7, 0], [0, 1]]
