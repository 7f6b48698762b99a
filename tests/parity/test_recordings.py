import json

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from omiparity.parity.recordings import RecordingError
from omiparity.parity.stored_values import unpacked
from tests.parity import faults
from tests.support import blobs

pytestmark = pytest.mark.live_r

X = blobs(12, 3)


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Records with R, and checks where there is none."""
    script = tmp_path / "f.R"
    script.write_text("f <- function(x, by = 1) list(sums = rowSums(x) * by, first = x[1, 1])\n")

    def run(port, x=X, *, record=False, reference=f"{script}:f", battery=False, **options):
        with monkeypatch.context() as patch:
            if not record:
                patch.setattr("omiparity.adapters.r.environments.installed_environments", list)
            options |= {"r_mode": "record" if record else "auto", "recordings": tmp_path / "kept"}
            return op.check_port(port, reference, x, battery=battery, isolate=False, **options)

    return run


def sums(x, by=1):
    return {"sums": x.sum(axis=1) * by, "first": x[0, 0]}


@pytest.mark.parametrize("port", [faults.hclust, faults.last_tie_first, faults.answers_anything])
def test_replay_gives_the_verdicts_of_live_r(check, port):
    options = {"reference": "r:hclust", "k": 3, "shrink": False}
    options["battery"] = ["ties", "two rows", "missing values"]
    live, replayed = check(port, record=True, **options), check(port, **options)
    assert (live.source, replayed.source) == ("live", "recording")
    assert replayed.versions == live.versions
    assert list(map(str, replayed.cases.values())) == list(map(str, live.cases.values()))


def test_recording_is_plain_and_complete(check, tmp_path):
    check(sums, record=True, by=2.5, seed=7)
    (path,) = (tmp_path / "kept").iterdir()
    recording = json.loads(path.read_text())
    (case,) = recording["cases"]
    assert (recording["version"], case["seeds"]) == (2, [7])
    assert "rowSums" in recording["code"]
    assert recording["versions"]["R"].startswith("4.")
    assert recording["platform"].count("-") >= 2
    assert 0 < unpacked(case["rounding"]["sums"]).max() < 1e-13
    assert str(tmp_path) not in path.read_text()


def test_another_processor_replays_the_recorded_bits(check):
    def port(x, by):
        return {"first": x[0, 0] if by == 0.3 else np.nan}

    fields = {"sums": op.ignore("not ported")}
    check(port, record=True, by=0.3, fields=fields)
    assert check(port, np.nextafter(X, np.inf), by=0.1 + 0.2, fields=fields).verdict == "identical"


@pytest.mark.parametrize(
    "change",
    [
        {"x": X + 1e-9},
        {"x": X[::-1]},
        {"x": X[1:]},
        {"by": 2.000001},
        {"seed": 2},
        {"battery": True},
    ],
)
def test_any_change_of_the_question_fails(check, change):
    check(sums, record=True, by=2.0)
    with pytest.raises(RecordingError, match="--parity=record"):
        check(sums, **{"by": 2.0, **change})


def test_changed_code_and_damage_fail(check, tmp_path):
    check(sums, record=True)
    (path,) = (tmp_path / "kept").iterdir()
    (tmp_path / "f.R").write_text("f <- function(x) 0\n")
    with pytest.raises(RecordingError, match="the R code has changed"):
        check(sums)
    path.write_text(path.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(RecordingError, match="version 3"):
        check(sums)
    path.write_text(path.read_text()[:200])
    with pytest.raises(RecordingError, match="damaged"):
        check(sums)


def test_a_change_in_a_sourced_file_fails(check, tmp_path):
    (tmp_path / "lib").mkdir()
    files = {
        "other.R": "g <- function(x) 1",
        "f.R": 'if (!exists("f_sums")) source("lib/a.R", chdir = TRUE)\nf <- function(x) f_sums(x)',
        "lib/a.R": 'source("b.R")\nf_sums=\\(x) list(sums = rowSums(x)*f_by, first = x[1])',
        "lib/b.R": "f_by <- 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for earlier in ("other.R:g", "f.R:f"):
        op.fit(f"{tmp_path}/{earlier}", X)
    check(sums, record=True)
    (path,) = (tmp_path / "kept").iterdir()
    recording = json.loads(path.read_text())
    assert list(recording["files"]) == ["../lib/a.R", "../lib/b.R"]
    (tmp_path / "lib/b.R").write_bytes(b"f_by <- 1\r\n")
    assert check(sums).passed
    (tmp_path / "lib/b.R").write_text("f_by <- 2\n")
    with pytest.raises(RecordingError, match=r"lib/b\.R, which the R code reads, has changed"):
        check(sums)
    assert not check(sums, record=True, shrink=False).passed
    (tmp_path / "lib/b.R").unlink()
    with pytest.raises(RecordingError, match="is absent"):
        check(sums)


def test_large_cohort_is_recorded_by_hashes_and_recipe(check, tmp_path):
    def cohort(x, digest="ab"):
        views = {"rna": pd.DataFrame(x).rename(index=str)}
        return op.Dataset("big", views, notes=("log",), sources={"rna.csv": digest})

    x = blobs(30, 2000)
    check(sums, cohort(x), record=True)
    (path,) = (tmp_path / "kept").iterdir()
    stored = json.loads(path.read_text())["cases"][0]
    assert (stored["sources"], stored["recipe"]) == (["ab"], ["log"])
    assert path.stat().st_size < 10_000
    nudged = check(sums, cohort(np.nextafter(x, 0)))
    assert nudged.passed
    assert "in its last bits" in nudged.cases["your data"].note
    with pytest.raises(RecordingError, match="files have changed"):
        check(sums, cohort(x, "cd"))
    edited = x.copy()
    edited[17, 1234] += 1e-6
    for other in (edited, 2 * x):
        with pytest.raises(RecordingError, match="has changed"):
            check(sums, cohort(other))
