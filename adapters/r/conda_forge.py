"""Chooses and downloads conda-forge's packages, through py-rattler."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import rattler
from rattler import RepoDataRecord
from rattler.exceptions import GatewayError, SolverError

from omiparity.adapters.r.conda_mirror import conda_forge_channel
from omiparity.adapters.r.environments import home
from omiparity.core.errors import RUnavailableError, listing

# What identifies a build and links it. Its address is left to whoever installs it.
_BUILD_FIELDS = (
    *("name", "version", "build", "build_number", "subdir", "fn", "sha256"),
    *("noarch", "depends", "constrains", "python_site_packages_path"),
)


def this_platform() -> str:
    """conda's name for it, such as ``osx-arm64``."""
    return str(rattler.Subdir.current())


def installed_builds(prefix: Path) -> list[dict[str, Any]]:
    """The builds in an environment, as plain data."""
    records = (json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json")))
    return [{name: one[name] for name in _BUILD_FIELDS if one.get(name)} for one in records]


class CondaForge:
    """The channel or its mirror. Without a network, it offers what was downloaded before."""

    def __init__(self, *, offline: bool = False, show_progress: bool = False) -> None:
        self.offline = offline
        self._show_progress = show_progress
        self._channel = rattler.Channel(conda_forge_channel())
        self._downloads = home() / "downloads"
        # It retries a server's errors, and takes proxies and mirrors from rattler's own settings.
        settings = rattler.Config.load_from_default_locations("pixi")
        self._client = rattler.Client.from_config(settings, max_retries=3)
        self._gateway = rattler.Gateway(self._downloads / "index", client=self._client)
        self._why_offline = ""

    def solve(
        self, specs: Sequence[str], pinned: Sequence[RepoDataRecord] = ()
    ) -> list[RepoDataRecord] | None:
        """The builds that meet `specs` and leave the `pinned` as they are, if there are any."""
        solving = rattler.solve(
            [] if self.offline else [self._channel],
            [*(record.name.normalized for record in pinned), *specs],
            gateway=self._gateway,
            pinned_packages=pinned,
            additional_packages=self._downloaded if self.offline else None,
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        try:
            return asyncio.run(solving)
        except SolverError:
            return None
        except GatewayError as error:
            if self.offline:
                raise
            self.offline = True
            self._why_offline = f", which cannot be reached ({str(error).splitlines()[0]})"
            return self.solve(specs, pinned)

    @property
    def has_no_build(self) -> str:
        """Why `solve` found nothing, for a message."""
        if self.offline:
            return f"it is not among the downloads from conda-forge{self._why_offline}"
        return f"conda-forge has no build of it that fits on {this_platform()}"

    @cached_property
    def _downloaded(self) -> list[RepoDataRecord]:
        folders = {path.name for path in self._downloads.glob("packages/*/")}
        names = sorted({folder.rsplit("-", 2)[0] for folder in folders})
        stored = rattler.SourceConfig(cache_action="force-cache-only")
        gateway = rattler.Gateway(self._downloads / "index", stored)
        query = gateway.query([self._channel], [this_platform(), "noarch"], names, recursive=False)  # type: ignore[list-item]
        try:
            indexes = asyncio.run(query)
        except GatewayError:  # no index was ever downloaded
            return []
        return [record for index in indexes for record in index if self._has(record)]

    def _has(self, record: RepoDataRecord) -> bool:
        name = f"{record.name.normalized}-{record.version}-{record.build}"
        return (self._downloads / "packages" / name).is_dir()

    def record_of(self, build: Mapping[str, Any]) -> RepoDataRecord:
        """One of :func:`installed_builds`, at this channel's address."""
        package = rattler.PackageRecord(
            build["name"],
            build["version"],
            rattler.BuildString(build["build"]),
            build.get("build_number", 0),
            build["subdir"],
            noarch=build.get("noarch"),
            depends=build.get("depends"),
            constrains=build.get("constrains"),
            sha256=bytes.fromhex(build["sha256"]) if "sha256" in build else None,
            python_site_packages_path=build.get("python_site_packages_path"),
        )
        base = self._channel.base_url
        return RepoDataRecord(package, build["fn"], f"{base}{build['subdir']}/{build['fn']}", base)

    def link(self, records: Sequence[RepoDataRecord], folder: Path, prefix: Path) -> None:
        """Make an environment in `folder` that will work once it is renamed to `prefix`."""
        # A lock's builds come here without `solve`, and rattler would fetch those that it lacks.
        if self.offline and (absent := [one.file_name for one in records if not self._has(one)]):
            raise RUnavailableError(
                f"R cannot be installed offline, since {self._downloads} lacks {listing(absent)}."
            )
        linking = rattler.install(
            list(records),
            folder,
            cache_dir=self._downloads / "packages",
            alternative_target_prefix=prefix,
            execute_link_scripts=False,
            show_progress=self._show_progress,
            client=self._client,
        )
        try:
            asyncio.run(linking)
        except Exception as error:  # rattler's errors share no base class
            raise RUnavailableError(f"R could not be installed in {prefix}: {error}") from error
