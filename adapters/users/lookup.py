"""Tells a user's function from a registered method, and finds it."""

import re
from pathlib import Path
from typing import Any

from omiparity.adapters.registry import all_methods, find_method
from omiparity.adapters.users.in_python import Located, PythonFunction
from omiparity.adapters.users.in_r import RFunction
from omiparity.adapters.users.method import UserMethod
from omiparity.core.errors import InputError

_R_FUNCTION = re.compile(r"[A-Za-z][A-Za-z0-9.]*::[\w.]+")


def user_method(given: Any, folder: Path | None = None) -> UserMethod | None:
    """Wrap a user's function. Anything else, a registered method's name included, gives None.

    Parameters
    ----------
    given : callable or str
        A Python callable, ``file.py:function``, ``module:function``, ``package::function`` or
        ``file.R:function``.
    folder : Path, optional
        Where relative paths start and modules are also looked for. By default the working folder.
    """
    if callable(given):
        return PythonFunction(given)
    if not isinstance(given, str):
        return None
    if _R_FUNCTION.fullmatch(given):
        return RFunction(given)
    place, _, function = given.rpartition(":")
    folder = (folder or Path()).absolute()
    if place.lower().endswith((".py", ".r")):
        path = folder / Path(place).expanduser()
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        if path.suffix != ".py":
            return RFunction(function, path)
        return PythonFunction(Located(path.parent, path.name, function))
    if not all(part.isidentifier() for part in place.split(".")) or _is_engine(place, given):
        return None
    return PythonFunction(Located(folder, place, function))


def _is_engine(place: str, name: str) -> bool:
    if place in ("r", "py"):
        return True
    try:
        return bool(find_method(name))
    except InputError:
        return any(method.engine == place for method in all_methods().values())
