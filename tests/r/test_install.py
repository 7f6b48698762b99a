import json
import os
import platform
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import rattler
from click.testing import CliRunner

import omiparity as op
from omiparity.adapters.r import conda_mirror, library
from omiparity.adapters.r.conda_forge import installed_builds, this_platform
from omiparity.adapters.r.environments import (
    SYSTEM,
    Environment,
    private_environment,
    private_prefix,
)
from omiparity.adapters.r.install import Installer, Options, add_package
from omiparity.adapters.r.package_request import GitHubPackage, Package, parse_request
from omiparity.adapters.r.session import Call, Session, session_of
from omiparity.adapters.r.sources import Source
from omiparity.cli import main
from omiparity.cli import r as r_cli
from tests.r.repositories import Server, package_files, write_archive
from tests.support import in_r

COMMIT, LATER_COMMIT = "a" * 40, "b" * 40


@pytest.fixture
def condarc(tmp_path, monkeypatch):
    """The only settings of conda's that count."""
    monkeypatch.setattr(conda_mirror, "_settings_files", lambda: [tmp_path / "condarc"])
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS", raising=False)
    return tmp_path / "condarc"


@pytest.fixture
def server(tmp_path, condarc):
    server = Server(tmp_path / "served")
    condarc.write_text(f"channel_alias: {server.url}\n")
    yield server
    server.stop()


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OMIPARITY_R", "4.5")
    return tmp_path / "home"


@pytest.fixture
def mock_r(server, empty_home):
    server.add_r("4.5.1")
    server.add_conda("r-mass", "7.3_65", depends=["r-base"])
    return server


@pytest.fixture
def real_r(server, tmp_path, monkeypatch):
    """Runs `omiparity r install` for the real R, with a library and repositories of the test's."""
    real = private_prefix("4.5")
    if not real.is_dir():
        pytest.skip("needs the private R")
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OMIPARITY_R", "4.5")
    (tmp_path / "home").mkdir()
    private_prefix("4.5").symlink_to(real.resolve())
    mirrors = [f"--{name}={server.url}/{name}" for name in ("cran", "bioconductor", "github")]
    yield lambda *options: r_command("install", *mirrors, *options)
    session_of(private_environment("4.5")).close()


def r_command(*arguments):
    return CliRunner().invoke(main, ["r", *map(str, arguments)], catch_exceptions=False)


def installed():
    return {one["name"]: one["version"] for one in installed_builds(private_prefix("4.5"))}


def answer_of(package):
    return in_r(f"function() {package}::answer()", packages=[package])


def bioconductor(kind):
    """The folder of one of Bioconductor's repositories, in R 4.5's release."""
    return f"bioconductor/packages/3.22/{kind}"


def test_without_r_nothing_is_downloaded_and_the_error_says_how_to_get_it(empty_home):
    with pytest.raises(op.RUnavailableError, match="omiparity r install"):
        op.fit("r:kmeans", [1, 2, 3], k=2)
    assert not empty_home.exists()


@pytest.mark.parametrize("command", ["r install", "r status", "demo --out results"])
def test_windows_is_told_to_use_wsl(command, empty_home, monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 1
    assert "Use WSL" in result.stderr


def test_a_plain_install_asks_for_no_package_of_github_or_of_a_rival(empty_home, monkeypatch):
    asked = []
    monkeypatch.setattr(r_cli, "install_r", lambda options, wanted: asked.extend(wanted))
    r_command("install")
    assert {"kohonen", "pdfCluster", "skmeans"} <= set(asked)
    assert not {"NEMO", "LRAcluster", "iClusterPlus"} & set(asked)


def test_r_is_installed_from_a_busy_mirror_with_the_packages_that_fit(mock_r):
    mock_r.add_conda("r-kohonen", "3.0.12", depends=["r-base <4.4"])
    mock_r.busy_for += ["repodata.json", "r-mass-7.3_65-0.tar.bz2"]
    assert Installer("4.5", Options()).install()
    assert installed().keys() == {"python", "r-base", "r-mass", "rpy2"}
    assert not mock_r.busy_for


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_interrupted_install_leaves_nothing(mock_r, empty_home, monkeypatch, error):
    async def link_half(records, target, **options):
        target.mkdir()
        raise error

    monkeypatch.setattr(rattler, "install", link_half)
    with pytest.raises((KeyboardInterrupt, op.RUnavailableError)):
        Installer("4.5", Options()).install()
    assert [path.name for path in empty_home.iterdir() if path.is_dir()] == ["downloads"]


def test_two_installs_at_once_make_one_whole_environment(mock_r, empty_home):
    (empty_home / "partial" / "new").mkdir(parents=True)  # as a killed installer leaves it
    together = threading.Barrier(2)

    def run(version):
        together.wait()
        return Installer(version, Options()).install()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, ["4.5", "4.5"])) == [False, True]
    assert len(installed()) == 4


def test_without_a_network_the_downloads_do(mock_r):
    mock_r.add_conda("r-mass", "7.3_66", depends=["r-base", "never-built"])
    Installer("4.5", Options()).install()
    before = installed()
    shutil.rmtree(private_prefix("4.5"))
    mock_r.stop()
    Installer("4.5", Options()).install()
    assert installed() == before
    with pytest.raises(op.RUnavailableError, match="not among the downloads"):
        Installer("4.3", Options(offline=True)).install()


def test_a_moved_home_is_named_and_repaired_without_a_network(mock_r, empty_home, monkeypatch):
    Installer("4.5", Options()).install()
    mock_r.stop()
    moved = empty_home.rename(empty_home.with_name("new home"))
    monkeypatch.setenv("OMIPARITY_HOME", str(moved))
    with pytest.raises(op.RUnavailableError, match="`omiparity r install`, which repairs it"):
        op.fit("r:kmeans", [1, 2, 3], k=2)
    Installer("4.5", Options()).install()
    assert private_environment("4.5").moved_from() is None
    assert str(moved) in (moved / "r-4.5/lib/R/bin/R").read_text()


def test_a_lock_gives_the_same_builds_when_newer_ones_are_out(mock_r, empty_home, tmp_path):
    lock = tmp_path / "r-lock.json"
    other = {
        "conda": [dict.fromkeys(["name", "version", "build", "subdir", "fn"], "x")],
        "source": {},
    }
    lock.write_text(json.dumps({"format": 1, "platforms": {"elsewhere": {"4.5": other}}}))
    assert f"and this is {this_platform()}" in r_command("install", "--lock", lock).stderr
    Installer("4.5", Options()).install()
    before = installed()
    assert r_command("lock", lock).exit_code == 0
    assert json.loads(lock.read_text())["platforms"]["elsewhere"] == {"4.5": other}
    assert "127.0.0.1" not in lock.read_text()

    shutil.rmtree(empty_home)
    mock_r.add_r("4.5.2")
    assert "cannot be installed offline" in r_command("install", "--lock", lock, "--offline").stderr
    assert not list(empty_home.glob("downloads/packages/*/"))
    assert r_command("install", "--lock", lock).exit_code == 0
    assert installed() == before

    shutil.rmtree(private_prefix("4.5"))
    assert r_command("install", "--lock", lock, "--offline").exit_code == 0
    assert installed() == before

    shutil.rmtree(empty_home)
    mock_r.add_conda("r-mass", "7.3_65", {"share/r-mass": "another build by the same name"})
    assert r_command("install", "--lock", lock).exit_code == 1
    assert not private_prefix("4.5").exists()


def test_another_file_is_neither_installed_nor_overwritten(mock_r, tmp_path):
    Installer("4.5", Options()).install()
    (other := tmp_path / "renv.lock").write_text('{"R": {}}')
    for arguments in (["install", "--lock"], ["lock"]):
        assert "is not a lock" in r_command(*arguments, other).stderr
    assert other.read_text() == '{"R": {}}'


@pytest.mark.parametrize(
    ("settings", "channel"),
    [
        ("", "conda-forge"),
        ("channels: [bioconda, conda-forge]", "conda-forge"),
        ("channel_alias: file:///a/", "file:///a/conda-forge"),
        (
            "channel_alias: file:///a\ncustom_channels: {conda-forge: 'file:///b'}",
            "file:///b/conda-forge",
        ),
        ("channels: ['file:///c/conda-forge/']", "file:///c/conda-forge/"),
        ("mirrored_channels: {conda-forge: ['file:///d']}", "file:///d"),
    ],
)
def test_condas_ways_to_name_a_mirror(condarc, settings, channel):
    condarc.write_text(settings)
    assert conda_mirror.conda_forge_channel() == channel


@pytest.mark.parametrize(
    ("text", "request_"),
    [
        ("spatstat.geom", Package("spatstat.geom")),
        ("MASS@7.3-60", Package("MASS", "7.3-60")),
        ("MASS==7.3.60", Package("MASS", "7.3.60")),
        ("Shamir-Lab/NEMO/NEMO@v1", GitHubPackage("Shamir-Lab/NEMO", "NEMO", "v1")),
        ("https://github.com/a/b.git", GitHubPackage("a/b")),
    ],
)
def test_ways_to_name_a_package(text, request_):
    assert parse_request(text) == request_


@pytest.mark.parametrize("text", ["", "a b", 'x");quit("', "../a", "a/../b", "a@latest"])
def test_what_names_no_package_is_refused_before_any_download(text, empty_home):
    result = r_command("install", "--package", text)
    assert (result.exit_code, empty_home.exists()) == (2, False)


@pytest.mark.live_r
def test_bioconductors_three_repositories_serve_beside_a_cran_mirror(real_r, server):
    server.add_source("cran", "plain", "1.0", "1", Imports="stats, MASS (>= 7.0)")
    server.add_source(bioconductor("data/annotation"), "genes.db", "1.0", "10")
    server.add_source(bioconductor("data/experiment"), "cohort", "1.0", "100", Depends="plain")
    code = "plain::answer() + genes.db::answer() + cohort::answer()"
    server.add_source(bioconductor("bioc"), "Soft", "1.2", code, Imports="cohort,\n genes.db")
    server.busy_for.append("Soft_1.2.tar.gz")
    assert "Soft 1.2 is installed" in real_r("--package=Soft").stderr
    assert answer_of("Soft") == 111
    assert "spell it Soft" in real_r("--package=soft").stderr
    assert "neither CRAN nor Bioconductor has it" in real_r("--package=absent").stderr


def test_compiled_code_is_refused_under_a_path_with_a_space(tmp_path, monkeypatch):
    monkeypatch.setenv("OMIPARITY_HOME", str(tmp_path / "my home"))
    write_archive(archive := tmp_path / "fast.tar.gz", {"fast/src/fast.c": ""})
    source = Source(archive, "fast", {"Package": "fast"}, Package("fast"))
    with pytest.raises(op.RUnavailableError, match="set OMIPARITY_HOME"):
        library.build("4.5", source, tmp_path)


@pytest.mark.live_r
def test_each_failure_names_its_cause(real_r, server):
    def error(*options):
        result = real_r(*options)
        assert result.exit_code == 1
        return result.stderr

    assert f"cannot be reached: {server.url}/cran," in error("--package=tiny")
    server.add_source("cran", "broken", "1.0", "}")
    server.add_source("cran", "needy", "1.0", Imports="broken (>= 2.0)")
    assert "--no-cran forbids" in error("--package=broken", "--no-cran")
    assert "the build of broken failed" in error("--package=broken")
    assert "have broken 1.0, and not 2.0 or later" in error("--package=needy")
    assert "does not exist" in error("--package=lab/absent")


@pytest.mark.live_r
def test_versions_and_commits_are_locked_and_built_again(real_r, server, empty_home, tmp_path):
    def commit(name, factor):
        code = f"{factor} * tiny::answer()"
        files = package_files("top/pkg", "Tool", "0.1", code, Imports="tiny")
        server.add_commit("lab/tool", name, files)

    server.add_source("cran", "tiny", "2.0", "2")
    server.add_source("cran", "tiny", "1.0-1", "1", archived=True)
    commit(COMMIT, 10)
    assert "These folders have one: pkg" in real_r("--package=lab/tool").stderr
    real_r("--package=tiny@1.0-1", "--package=lab/tool/pkg")
    assert answer_of("Tool") == 10
    r_command("lock", lock := tmp_path / "r-lock.json")

    commit(LATER_COMMIT, 100)
    real_r("--package=tiny@2.0", "--package=lab/tool/pkg")
    assert answer_of("Tool") == 200
    shutil.rmtree(empty_home / "downloads" / "sources")
    assert real_r("--lock", lock).exit_code == 0
    assert answer_of("Tool") == 10

    shutil.rmtree(empty_home / "cran-4.5")
    server.stop()
    assert real_r("--lock", lock).exit_code == 0
    assert answer_of("Tool") == 10


def test_the_older_r_comes_only_for_want_of_pdfcluster(mock_r, monkeypatch):
    def add(installer, request):
        if installer.version not in buildable:
            raise op.RUnavailableError("It has no build.")
        return request.name

    monkeypatch.setattr(Installer, "add", add)
    mock_r.add_r("4.3.3")
    buildable = ["4.3"]
    with pytest.raises(op.RUnavailableError, match=r"R 4\.3 with pdfCluster was not installed"):
        add_package(Package("pdfCluster"), Options())
    mock_r.add_conda("r-pdfcluster", "1.0_4", depends=["r-base 4.3.*"])
    shutil.rmtree(private_prefix("4.5").parent / "downloads")
    buildable = ["4.5", "4.3"]
    add_package(Package("pdfCluster"), Options())
    assert not private_prefix("4.3").exists()
    buildable = ["4.3"]
    add_package(Package("pdfCluster"), Options())
    assert private_prefix("4.3").is_dir()


def test_advice_for_the_users_own_r_covers_bioconductor(empty_home, monkeypatch):
    advice = 'BiocManager::install(c("limma"))'
    assert advice in Environment(SYSTEM).how_to_add(["limma"])
    monkeypatch.setenv("OMIPARITY_R", SYSTEM)
    assert advice in r_command("install", "--package=limma").stderr
    assert not empty_home.exists()


@pytest.mark.live_r
def test_the_users_own_r_takes_its_libraries_from_a_profile_and_nothing_else(tmp_path, monkeypatch):
    private = private_environment("4.5")
    if not private.prefix.is_dir():
        pytest.skip("needs the private R")
    # The private R and its Python stand in for the user's own.
    for name, value in private.variables().items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("R_PROFILE_USER")
    monkeypatch.setattr(sys, "executable", str(private.prefix / "bin" / "python"))
    (library := tmp_path / "renv library").mkdir()
    (tmp_path / ".Rprofile").write_text(
        'cat("Hi"); options(digits = 3); .libPaths("renv library")\n'
    )
    monkeypatch.chdir(tmp_path)
    with closing(Session(Environment(SYSTEM))) as session:
        assert session.call(Call(function="base::.libPaths")).value[0] == str(library.resolve())
        assert session.call(Call(function="base::getOption", args=["digits"])).value == 7


@pytest.mark.live_r
def test_status_says_which_references_are_live():
    result = r_command("status", "--json")
    references = {one["method"]: one for one in json.loads(result.stdout)["references"]}
    assert result.exit_code == 0
    assert references["r:hclust"]["live"]
    assert references["r:hclust"]["versions"]["R"] == in_r("function() format(getRversion())")


@pytest.mark.exhaustive
def test_a_real_install_in_a_path_with_a_space_takes_dependencies_from_conda_forge(tmp_path):
    server = Server(tmp_path / "served")
    server.add_source("cran", "tiny", "1.0", Imports="abind")
    variables = os.environ | {"OMIPARITY_HOME": str(tmp_path / "my home")}
    command = [sys.executable, "-m", "omiparity", "r", "install", "--package=tiny"]
    command += [f"--cran={server.url}/cran", f"--bioconductor={server.url}/bioconductor"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    server.stop()
    assert "tiny 1.0 is installed" in done.stderr, done.stderr
    assert list(tmp_path.glob("my home/r-4.5/conda-meta/r-abind-*"))
