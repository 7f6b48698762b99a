"""The plugin, in a copy of the example project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

EXAMPLE = Path(__file__).parents[2] / "examples" / "port_project"


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "project", ignore=shutil.ignore_patterns("__py*"))
    # A process for each check would double the time of these tests.
    tests = folder / "tests" / "test_rnorms.py"
    tests.write_text(tests.read_text().replace("(20, 8)", "(20, 8), isolate=False"))
    return folder


def run(project, *options, with_r=True):
    variables = {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
    variables |= {} if with_r else {"OMIPARITY_HOME": str(project / "none"), "OMIPARITY_R": "4.5"}
    command = [sys.executable, "-m", "pytest", "-p", "omiparity.pytest_plugin", *options]
    return subprocess.run(
        command, cwd=project, env=variables, capture_output=True, text=True
    ).stdout


def test_without_r_the_recordings_judge_and_speed_is_skipped(project):
    port = project / "rnorms.py"
    port.write_text(port.read_text().replace("axis=0) - 1, 1)", "axis=0), 1)"))
    said = run(project, "-rsf", with_r=False)
    assert "1 failed, 1 passed, 1 skipped" in said, said
    assert "√(n/(n−1)) for n = 20" in said
    assert "speed was not measured: The R environment '4.5' is not installed" in said


def test_under_xdist_speed_is_skipped_and_live_r_is_required(project):
    said = run(project, "-n1", "--parity=live", "-k", "robust", "--tb=short", with_r=False)
    assert "1 failed, 1 skipped" in said, said
    assert "xdist" in said.partition("speed was not measured")[2]


@pytest.mark.live_r
def test_recording_and_timing(project):
    shutil.rmtree(project / "tests" / "recordings")
    (project / "tests" / "test_rnorms.py").write_text(
        "import time\n"
        "def test_sum(parity):\n"
        "    parity(sum, 'base::sum', [1.0, 2.0], battery=False, isolate=False)\n"
        "def test_slow(parity):\n"
        "    port = lambda x: time.sleep(0.2)\n"
        "    parity.assert_speed(port, 'base::sum', [1.0], at_least=1, rounds=2)\n"
    )
    options = "--parity=record", "--benchmark-json=times.json", "--tb=short"
    said = run(project, *options)
    assert "1 failed, 1 passed" in said, said
    assert "times as fast as base::sum, not 1" in said
    assert len(list((project / "tests" / "recordings").glob("base-sum-*.json"))) == 1
    times = json.loads((project / "times.json").read_text())["benchmarks"][0]["extra_info"]
    assert len(times["reference_seconds"]) == 2
    assert min(times["port_seconds"]) >= 0.2


def test_an_unused_plugin_imports_nothing_heavy(project):
    (project / "tests" / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert not {'pandas', 'numba', 'scipy', 'omiparity.parity'} & set(sys.modules)\n"
    )
    said = run(project, "--parity=replay", "-k", "light or faster")
    assert "1 passed, 1 skipped" in said, said
    assert "a replay has no R to time" in said


CHECKS = """
import numpy as np
import omiparity as op

V = np.array([0.5, 1.0, 2.0, 4.0])


def moments(v):
    return {"mean": v.mean(), "sd": v.std(), "own": 1}


def test_moments(parity):
    fields = {"sd": op.known("by n | <b>"), "own": op.ignore("ours"), "mean": op.close(rtol=1e-3)}
    code = op.R("list(mean = mean(v), sd = sd(v))")
    parity(moments, code, args={"v": V}, fields=fields, battery=["one row", "tied times"])


def test_value(parity):
    assert parity.call_r(op.R("median(v)"), args={"v": V}) == 1.5
"""


@pytest.mark.live_r
def test_the_summary_and_the_table_also_under_xdist(tmp_path):
    (tmp_path / "test_checks.py").write_text(CHECKS)
    assert "2 passed" in run(tmp_path, "--parity=record")
    said = run(tmp_path, "-n1", "--parity-table=table.md", with_r=False)
    assert "2 passed" in said, said
    assert "Fields: 2 compared, 1 ignored, 1 known to differ." in said
    assert "Cases: 2 judged, 1 not applicable." in said
    html = MarkdownIt("commonmark").enable("table").render((tmp_path / "table.md").read_text())
    cells = re.findall("<td>(.*)</td>", html)
    assert cells[0] == "<code>moments</code>"
    assert cells[2].startswith("R 4.")
    assert cells[3:6] == [
        "known<br>of the battery, only one row, tied times",
        "rtol 1e-08<br><code>mean</code>: rtol 0.001",
        "<code>sd</code>: by n | &lt;b&gt;",
    ]


PARTIAL = """
import numpy as np
import omiparity as op

ARGS = {"args": {"v": np.array([0.5, 1.0, 2.0, 4.0])}, "isolate": False}


def test_bare(parity):
    parity(lambda v: v, op.R("v"), battery=False, **ARGS)


def test_most(parity):
    parity(lambda v: v, op.R("v"), without=["ties"], **ARGS)


def test_whole(parity):
    parity(lambda v: v, op.R("v"), **ARGS)


def test_unrecorded(parity):
    parity(lambda v: v, op.R("rev(v)"), r_mode="replay", **ARGS)
"""


@pytest.mark.live_r
def test_the_table_says_what_was_not_checked(tmp_path):
    (tmp_path / "test_checks.py").write_text(PARTIAL)
    said = run(tmp_path, "--parity-table=table.md")
    assert "3 of 4 checks against R passed." in said, said
    rows = [line.split(" | ") for line in (tmp_path / "table.md").read_text().splitlines()[2:]]
    assert [row[3] for row in rows] == [
        "identical<br>without the battery",
        "identical<br>without ties",
        "identical",
        "**not checked (failed)**",
    ]
    assert rows[3][:2] == ["| `test_unrecorded`", "`rev(v)`"]
