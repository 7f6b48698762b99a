"""Loads a data set that an R package ships, for ``omiparity.datasets.build``."""

from pathlib import Path
from typing import Any

from omiparity.adapters.r.session import Call, session_for
from omiparity.core.errors import InputError, RError


def load_r_data(package: str, name: str) -> Any:
    """Give ``data(name, package = package)`` as pandas objects, or as a dict of them."""
    script = Path(__file__).with_suffix(".R")
    call = Call(function="package_data", args=[package, name], scripts=[script])
    try:
        return session_for([package]).call(call).value
    except RError as error:
        raise InputError(f"{package}::{name}: {error}") from None
