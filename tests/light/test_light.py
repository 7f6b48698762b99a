"""Run by ``tox -e light``, in an environment that has only .ci/light.txt and pytest."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage

import omiparity as op
from omiparity.core.libraries import NOT_IN_LIGHT_INSTALL

ROOT = Path(__file__).parents[2]
X = np.random.RandomState(0).normal(size=(12, 3))


def test_the_heavy_libraries_are_absent():
    assert not [name for name in NOT_IN_LIGHT_INSTALL if find_spec(name)]


@pytest.mark.parametrize(
    "page", ["docs/install.md", "examples/port_project/.github/workflows/parity.yml"]
)
def test_users_are_given_these_libraries(page):
    names = re.findall(r"(?m)^\w+", (ROOT / ".ci/light.txt").read_text())
    assert f"pip install {' '.join(names)}\n" in (ROOT / page).read_text(encoding="utf-8")


def test_a_check_is_recorded_and_replayed_and_a_wrong_port_is_explained(tmp_path):
    def check(ddof, mode):
        def port(x):
            return x.std(axis=0, ddof=ddof)

        options = {"recordings": tmp_path, "r_mode": mode, "battery": False}
        return op.check_port(port, op.R("apply(x, 2, sd)"), X, **options)

    assert check(1, "record").passed
    assert check(1, "replay").passed
    assert "√((n−1)/n) for n = 12" in str(check(0, "replay"))


def test_clusters_are_compared_and_a_failure_is_shrunk():
    def check(method):
        def port(x):
            return {"cluster": cut_tree(linkage(x, method), 4)[:, 0]}

        in_r = op.R("list(cluster = cutree(hclust(dist(x)), 4))")
        return op.check_port(port, in_r, X, battery=False, isolate=False)

    assert check("complete").passed
    assert check("single").example


def test_rs_random_stream():
    assert op.RStream(2024).sample(10, 3).tolist() == [2, 5, 9]


def test_what_needs_more_says_so():
    with pytest.raises(ImportError, match="pip install numba"):
        op.fit("py:hclust", X, k=2)
    command = [sys.executable, "-m", "omiparity", "r", "install"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert said.startswith("Error: The light install cannot do this.")
