import json
import os
import subprocess
import sys
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import rattler
from click.testing import CliRunner

import omiparity as op
from omiparity.adapters.r import install
from omiparity.adapters.r.cran import add_from_cran
from omiparity.adapters.r.environments import private_prefix
from omiparity.cli import main
from tests.support import in_r


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OMIPARITY_R", "4.5")
    return tmp_path / "home"


@pytest.fixture
def linker(monkeypatch):
    """Stands in for conda-forge: writes half an environment, runs `midway`, writes the rest."""

    class Linker:
        calls = 0
        midway = staticmethod(lambda: time.sleep(0.1))

    async def link(records, target, **options):
        Linker.calls += 1
        target.mkdir()
        (target / "first").touch()
        Linker.midway()
        (target / "second").touch()

    monkeypatch.setattr(install, "_solve", lambda specs, pinned: [])
    monkeypatch.setattr(rattler, "install", link)
    return Linker


def test_without_r_nothing_is_downloaded_and_the_error_says_how_to_get_it(empty_home):
    with pytest.raises(op.RUnavailableError, match="omiparity r install"):
        op.fit("r:kmeans", [1, 2, 3], k=2)
    assert not empty_home.exists()


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_interrupted_install_leaves_nothing(empty_home, linker, error):
    def interrupt():
        raise error

    linker.midway = interrupt
    with pytest.raises((KeyboardInterrupt, op.RUnavailableError)):
        install.install_environment("4.5")
    assert not [path for path in empty_home.iterdir() if path.is_dir()]


def test_two_installs_at_once_make_one_whole_environment(empty_home, linker):
    (empty_home / "partial" / "new").mkdir(parents=True)  # as a killed installer leaves it
    together = threading.Barrier(2)

    def run(version):
        together.wait()
        return install.install_environment(version)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, ["4.5", "4.5"])) == [False, True]
    assert linker.calls == 1
    assert sorted(path.name for path in private_prefix("4.5").iterdir()) == ["first", "second"]


@pytest.mark.live_r
def test_a_package_comes_from_the_mirror_and_a_dead_mirror_is_named(tmp_path, monkeypatch):
    real = private_prefix("4.5")
    if not real.is_dir():
        pytest.skip("needs the private R")
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path))
    private_prefix("4.5").symlink_to(real)
    with pytest.raises(op.RUnavailableError, match="cannot be reached"):
        add_from_cran("4.5", "tiny", (tmp_path / "nowhere").as_uri())

    source, contrib = tmp_path / "tiny", tmp_path / "mirror" / "src" / "contrib"
    (source / "R").mkdir(parents=True)
    contrib.mkdir(parents=True)
    (source / "R" / "answer.R").write_text("answer <- function() 42\n")
    (source / "NAMESPACE").write_text("export(answer)\n")
    for path in (source / "DESCRIPTION", contrib / "PACKAGES"):
        path.write_text("Package: tiny\nVersion: 1.0\n")
    with tarfile.open(contrib / "tiny_1.0.tar.gz", "w:gz") as archive:
        archive.add(source, "tiny")
    add_from_cran("4.5", "tiny", (tmp_path / "mirror").as_uri())
    assert in_r("function() tiny::answer()", packages=["tiny"]) == 42


@pytest.mark.live_r
def test_status_says_which_references_are_live():
    result = CliRunner().invoke(main, ["r", "status", "--json"])
    references = {one["method"]: one for one in json.loads(result.stdout)["references"]}
    assert result.exit_code == 0
    assert references["r:hclust"]["live"]
    assert references["r:hclust"]["versions"]["R"] == in_r("function() format(getRversion())")


@pytest.mark.exhaustive
def test_a_real_install_in_a_path_with_a_space_and_a_package_from_conda_forge(tmp_path):
    variables = os.environ | {"OMIPARITY_HOME": str(tmp_path / "my home")}
    command = [sys.executable, "-m", "omiparity", "r", "install", "--package", "abind"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert "abind is installed" in done.stderr, done.stderr
