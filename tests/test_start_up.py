"""Each way in imports only what it needs."""

import subprocess
import sys

import pytest

from tests.study.cohorts import write_cohort

HEAVY = {"numpy", "pandas", "numba", "rich", "pydantic", "psutil"}
SELDOM_NEEDED = {"sklearn", "lifelines", "scipy.stats", "scipy.optimize", "rattler", "vl_convert"}


def imported(*arguments, folder=None):
    """The modules, in the order in which their imports end."""
    command = [sys.executable, "-P", "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "omiparity", "--help"],
        ["-c", "import omiparity.pytest_plugin, omiparity.isolation, omiparity.adapters.r.session"],
    ],
    ids=["help", "before R starts"],
)
def test_nothing_heavy_loads(arguments):
    assert not HEAVY & set(imported(*arguments))


def test_the_method_interface_and_a_users_function_need_no_numba():
    code = "import omiparity as op; op.fit(lambda x: [1, 1, 2], [0, 1, 9])"
    assert "numba" not in imported("-c", code)


def test_a_fit_loads_no_other_commands_libraries(tmp_path):
    write_cohort(tmp_path)
    fit = ["-m", "omiparity", "fit", "py:kmeans", "rna.csv", "--set", "k=3"]
    found = set(imported(*fit, folder=tmp_path))
    assert "omiparity.adapters.methods.kmeans.port" in found
    assert not found & {*SELDOM_NEEDED, "rich", "psutil", "omiparity.adapters.methods.hclust.port"}


def test_a_study_and_a_check_load_libraries_only_on_use():
    found = set(imported("-c", "import omiparity.study.runner, omiparity.parity.check"))
    assert "omiparity.study.steps" in found
    found -= set(imported("-c", "import scipy.sparse"))  # which in SciPy 1.13 loads scipy.linalg
    assert not found & {*SELDOM_NEEDED, "scipy.linalg", "scipy.spatial"}


def test_a_file_that_a_users_module_leaves_open_is_written(tmp_path):
    write_cohort(tmp_path)
    (tmp_path / "mine.py").write_text(
        "log = open('log.txt', 'w')\n"
        "def cluster(x):\n"
        "    log.write('called')\n"
        "    return [1] * len(x)\n"
    )
    imported("-m", "omiparity", "fit", "mine:cluster", "rna.csv", folder=tmp_path)
    assert (tmp_path / "log.txt").read_text() == "called"
