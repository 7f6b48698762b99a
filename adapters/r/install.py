"""Builds the private R environments from conda-forge.

An environment is built beside its place and renamed into it, so it exists whole or not at all.
Installers take turns.
"""

import asyncio
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rattler
from filelock import FileLock
from rattler.exceptions import SolverError

from omiparity.adapters.r.environments import (
    DEFAULT_VERSION,
    OLDER_VERSION,
    Environment,
    home,
    private_environment,
    private_prefix,
)
from omiparity.adapters.r.session import session_of
from omiparity.core.errors import RUnavailableError

_EVERYWHERE = ("MASS", "cluster", "kernlab", "nnet", "survival")
PACKAGES = {
    DEFAULT_VERSION: (
        *_EVERYWHERE,
        *("clue", "coin", "fastcluster", "fpc", "kohonen", "mclust", "slam", "spatstat.geom"),
    ),
    # conda-forge has no later build of pdfCluster.
    OLDER_VERSION: (*_EVERYWHERE, "pdfCluster"),
}


@contextmanager
def staging_folder(environment: Environment) -> Iterator[Path]:
    """Wait for other installers, and give a path that is removed afterwards."""
    home().mkdir(parents=True, exist_ok=True)
    staging = home() / "partial"
    with FileLock(home() / "install.lock"):
        shutil.rmtree(staging, ignore_errors=True)  # left by an installer that was killed
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            session_of(environment).close()


def install_environment(version: str, *, show_progress: bool = False) -> bool:
    """Install R `version` unless it is there, and say whether this call did."""
    prefix = private_prefix(version)
    if prefix.is_dir():
        return False
    with staging_folder(private_environment(version)) as staging:
        if prefix.is_dir():
            return False
        specs = [f"r-base {version}.*", "python >=3.11", "rpy2"]
        with _reported(f"R {version}"):
            records = _solve([*specs, *map(_conda_name, PACKAGES[version])], pinned=[])
            _link(records, staging, prefix, show_progress)
    return True


def add_from_conda_forge(version: str, package: str, *, show_progress: bool = False) -> bool:
    """Add `package` and change nothing else. False if conda-forge has no build that fits."""
    prefix = private_prefix(version)
    with staging_folder(private_environment(version)) as staging, _reported(package):
        present = [
            rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")
        ]
        names = [record.name.normalized for record in present]
        try:
            records = _solve([*names, _conda_name(package)], pinned=present)
        except SolverError:
            return False
        _link(records, staging, prefix, show_progress)
    return True


def _conda_name(package: str) -> str:
    return f"r-{package.lower()}"


@contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rattler's errors share no base class
        raise RUnavailableError(f"{what} could not be installed: {error}") from error


def _solve(
    specs: Sequence[str], pinned: Sequence[rattler.RepoDataRecord]
) -> list[rattler.RepoDataRecord]:
    solving = rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=home() / "downloads" / "index"),
        pinned_packages=pinned,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    return asyncio.run(solving)


def _link(
    records: list[rattler.RepoDataRecord], staging: Path, prefix: Path, show_progress: bool
) -> None:
    linking = rattler.install(
        records,
        staging / "new",
        cache_dir=home() / "downloads" / "packages",
        alternative_target_prefix=prefix,
        execute_link_scripts=False,
        show_progress=show_progress,
    )
    asyncio.run(linking)
    _quote_paths(staging / "new", prefix)
    if prefix.is_dir():
        prefix.rename(staging / "old")
    (staging / "new").rename(prefix)


def _quote_paths(built: Path, prefix: Path) -> None:
    """R's launcher leaves its own paths unquoted, and so fails in a folder with a space."""
    bare_path = re.compile(rf"(?m)^(R_\w+=)({re.escape(str(prefix))}.*)$")
    for launcher in built.glob("lib/R/bin/R"):
        script = bare_path.sub(lambda line: line[1] + shlex.quote(line[2]), launcher.read_text())
        launcher.write_text(script.replace(f"SED={prefix}/bin/sed", "SED=sed"))
