"""The lock file, from which the same private R can be built again. docs/r.md has its format."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from omiparity.adapters.r.conda_forge import installed_builds, this_platform
from omiparity.adapters.r.environments import HOW_TO_GET_R, VERSIONS, private_prefix
from omiparity.adapters.r.install import Installer, Options
from omiparity.adapters.r.library import built_packages
from omiparity.adapters.r.package_request import Package, parse_request
from omiparity.core.errors import InputError, RUnavailableError, listing
from omiparity.core.files import write_whole

# These become parts of paths and addresses.
_Plain = Annotated[str, Field(pattern=r"^\w[\w.+!-]*$")]


class _Build(BaseModel, extra="allow"):
    name: _Plain
    version: _Plain
    build: _Plain
    subdir: _Plain
    fn: _Plain
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None


class _Environment(BaseModel):
    conda: Annotated[list[_Build], Field(min_length=1)]
    source: dict[_Plain, str]


class _Lock(BaseModel):
    format: Literal[1]
    platforms: dict[str, dict[str, _Environment]]


def write_lock(path: Path) -> list[str]:
    """Enter this platform's private Rs in the file, and keep the others'. Gives their versions."""
    environments = {
        version: _snapshot(version) for version in VERSIONS if private_prefix(version).is_dir()
    }
    if not environments:
        raise RUnavailableError(
            f"There is no private R to lock; renv locks an R of your own. {HOW_TO_GET_R}"
        )
    lock = _read(path) if path.exists() else _Lock(format=1, platforms={})
    lock.platforms[this_platform()] = environments
    write_whole(path, json.dumps(lock.model_dump(exclude_none=True), indent=1) + "\n")
    return list(environments)


def install_lock(path: Path, options: Options) -> list[str]:
    """Make the private Rs that the file has for this platform. Gives their versions."""
    platforms, platform = _read(path).platforms, this_platform()
    if platform not in platforms:
        raise InputError(
            f"{path} locks R for {listing(platforms)}, and this is {platform}. Install the "
            f"packages here with `omiparity r install`, and add them with "
            f"`omiparity r lock {path}`."
        )
    if unknown := platforms[platform].keys() - set(VERSIONS):
        raise InputError(f"{path} locks R {listing(unknown)}, which needs a later omiparity.")
    for version, environment in platforms[platform].items():
        builds = [build.model_dump(exclude_none=True) for build in environment.conda]
        built = {name: parse_request(text) for name, text in environment.source.items()}
        Installer(version, options).restore(builds, built)
    return list(platforms[platform])


def _snapshot(version: str) -> _Environment:
    source = {
        name: f"{name}@{origin.version}" if isinstance(origin, Package) else str(origin)
        for name, origin in built_packages(version).items()
    }
    builds = [_Build(**build) for build in installed_builds(private_prefix(version))]
    return _Environment(conda=builds, source=source)


def _read(path: Path) -> _Lock:
    try:
        return _Lock.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not a lock that this `omiparity r lock` writes ({where}: {first['msg']})."
        ) from None
