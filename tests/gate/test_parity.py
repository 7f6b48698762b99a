"""Rules for single fields, and recordings, in a study and its gate."""

import pytest
from click.testing import CliRunner

import omiparity as op
from omiparity.cli import main
from tests.study.cohorts import write_study

pytestmark = pytest.mark.live_r

METHOD = """
[[methods]]
name = "port.py:cluster"
reference = "original.R:cluster"
"""
ORIGINAL = "cluster <- function(x) list(cluster = 1 + (x[, 1] > 0), spread = sd(x), n = nrow(x))"
PORT = "def cluster(x):\n    return dict(labels=x[:, 0] > 0, spread=x.std(), n=len(x))\n"
CLOSE = "fields.spread.rtol = 0.01\n"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "original.R").write_text(ORIGINAL)

    def write(rules, port=PORT):
        (tmp_path / "port.py").write_text(port)
        scores = "[scores]\nn_resamples = 20\nn_subsamples = 0\n"
        return write_study(tmp_path, METHOD + rules, 'recordings = "kept"', scores=scores)

    return write


def gate(*options):
    arguments = ["check", "study.toml", "--baseline=baseline.json", "--no-timing", *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_keys_to_paste_complete_a_study(study):
    port = PORT.replace("n=len", "rows=len").replace("x.std()", "x.std(ddof=1), own=0.5")
    (record,) = op.run(study("", port), "first").records
    assert (record.parity.verdict, record.failed) == ("incomplete", True)
    pasted = [line for line in record.parity.explanation.splitlines() if " = " in line]
    (record,) = op.run(study("\n".join(pasted), port), "second").records
    assert record.parity.passed, record.parity.explanation


def test_the_gate_replays_without_r_and_misses_no_field(study, tmp_path, monkeypatch):
    study(CLOSE)
    assert gate("--update", "--record").exit_code == 0
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path / "none"))
    monkeypatch.setenv("OMIPARITY_R", "4.5")
    assert (done := gate("--replay")).exit_code == 0, done.output

    study(CLOSE + 'fields.n.ignore = "no longer wanted"')
    assert (done := gate()).exit_code == 1
    assert "No longer compared with the reference: n." in " ".join(done.output.split())

    study(CLOSE)
    (tmp_path / "original.R").write_text(ORIGINAL.replace("sd(x)", "mad(x)"))
    assert (done := gate()).exit_code == 1
    assert "the R code has changed" in " ".join(done.output.split())
