"""Builds the private R environments from conda-forge."""

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

import rattler
from filelock import FileLock

from omiparity.adapters.r.environments import DEFAULT_VERSION, OLDER_VERSION, home, private_prefix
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


def install_environment(version: str, *, show_progress: bool = False) -> bool:
    """Install R `version` unless it is there, and say whether this call did.

    The environment is built beside its place and renamed into it, so it exists whole or not at
    all. A second installer waits for the first.
    """
    prefix = private_prefix(version)
    staging = prefix.with_name(f"{prefix.name}.partial")
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "install.lock"):
        if prefix.is_dir():
            return False
        shutil.rmtree(staging, ignore_errors=True)
        specs = [
            f"r-base {version}.*",
            "python >=3.11",
            "rpy2",
            *map(_conda_name, PACKAGES[version]),
        ]
        try:
            asyncio.run(_build(specs, staging, prefix, show_progress))
            staging.rename(prefix)
        except Exception as error:  # rattler's errors share no base class
            raise RUnavailableError(f"R {version} could not be installed: {error}") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return True


def _conda_name(package: str) -> str:
    return f"r-{package.lower()}"


async def _build(specs: Sequence[str], staging: Path, prefix: Path, show_progress: bool) -> None:
    cache = home() / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        staging,
        cache_dir=cache / "packages",
        alternative_target_prefix=prefix,
        execute_link_scripts=False,
        show_progress=show_progress,
    )
