"""``omiparity check``, on a study of a user's port."""

import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from omiparity.cli import main

STUDY = """
[scores]
n_subsamples = 2
n_resamples = 200

[[datasets]]
name = "acc"

[[methods]]
name = "port.py:cluster"
reference = "r:hclust"
params = {{ k = 3 }}
{more}
"""
PORT = """
import omiparity as op

def cluster(x, k):
    for _ in range({times}):
        fit = op.fit("py:hclust", x, k=k, method={method!r})
    return fit.labels
"""
OURS = """
[[methods]]
name = "py:kmeans"
reference = "r:kmeans"
params = { k = 4, nstart = 20 }
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, times=1, method="complete", more=""):
        (tmp_path / "study.toml").write_text(STUDY.format(more=more))
        (tmp_path / "port.py").write_text(PORT.format(times=times, method=method))
        arguments = ["check", "study.toml", "--baseline", "baseline.json", "--json", *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def aspects(result, state):
    return [one["aspect"] for one in json.loads(result.stdout)["findings"] if one["state"] == state]


@pytest.mark.live_r
def test_a_changed_port_fails_with_reports(check, tmp_path):
    accepted = check("--update", "--no-timing")
    assert accepted.exit_code == 0, accepted.output
    assert aspects(accepted, "passed") == ["run", "verdict", "labels", "scores"]
    result = check("--no-timing", "--junit", "j.xml", "--markdown", "s.md", method="ward.D2")
    assert result.exit_code == 1
    assert aspects(result, "failed") == ["verdict", "labels", "scores"], result.stdout
    assert aspects(result, "skipped") == ["speed"]
    assert len(ElementTree.parse(tmp_path / "j.xml").findall(".//failure")) == 3
    assert "It was identical against r:hclust, and is different" in (tmp_path / "s.md").read_text()


def test_a_missing_or_foreign_baseline_is_bad_input(check, tmp_path):
    missing = check()
    assert (missing.exit_code, "--update" in missing.stderr) == (2, True)
    (tmp_path / "baseline.json").write_text('{"mine": 1}')
    assert check("--update").exit_code == 2
    assert (tmp_path / "baseline.json").read_text() == '{"mine": 1}'
    assert check("--update", "--junit", "study.toml").exit_code == 2


@pytest.mark.exhaustive
@pytest.mark.live_r
def test_twenty_runs_raise_no_alarm_and_a_doubling_is_caught(check):
    """On real clocks, so it wants a quiet machine."""
    assert check("--update", times=20, more=OURS).exit_code == 0
    for _ in range(20):
        result = check(times=20, more=OURS)
        assert result.exit_code == 0, result.stdout
        assert "speed" in aspects(result, "passed")
    assert aspects(check(times=40, more=OURS), "failed") == ["speed"]
