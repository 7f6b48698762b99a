"""Adds packages that only CRAN has to a private R."""

import os
from pathlib import Path

from omiparity.adapters.r.environments import private_environment, private_library
from omiparity.adapters.r.install import staging_folder
from omiparity.adapters.r.session import Call, session_of
from omiparity.core.errors import RError, RUnavailableError

_SCRIPT = Path(__file__).with_suffix(".R")


def add_from_cran(version: str, package: str, mirror: str | None = None) -> None:
    """Build `package` and what it needs, from `mirror` or else the one in the user's .Rprofile."""
    environment, library = private_environment(version), private_library(version)
    profile = os.environ.get("R_PROFILE_USER", "~/.Rprofile")
    with staging_folder(environment) as staging:
        call = Call(
            function="build", args=[package, str(staging), mirror, profile], scripts=[_SCRIPT]
        )
        try:
            session_of(environment).call(call)
        except RError as error:
            raise RUnavailableError(f"{package} was not installed: {error}") from None
        library.mkdir(exist_ok=True)
        # The package comes last, so that it is never there without what it needs.
        for built in sorted(staging.iterdir(), key=lambda path: path.name == package):
            if (library / built.name).exists():
                (library / built.name).rename(staging / f"replaced-{built.name}")
            built.rename(library / built.name)
