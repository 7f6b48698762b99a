"""Paths of fields, such as ``silinfo.widths``, and the patterns with which users name them."""

import re
from collections.abc import Collection
from functools import lru_cache

from omiparity.adapters.users.results import BARE


def join(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name


def spelling_free(name: str) -> str:
    """The same for R's ``p.value`` and ``scale.`` as for Python's ``p_value`` and ``scale``."""
    return name.rstrip(".").replace(".", "_")


def is_same(written: str, path: str) -> bool:
    """Whether a user wrote this very path. A bare table's columns may stand under ``value``."""
    return spelling_free(written) in (spelling_free(path), spelling_free(join(BARE, path)))


def is_among(written: str, spelling_free_paths: Collection[str]) -> bool:
    name = spelling_free(written)
    return name in spelling_free_paths or name.removeprefix(f"{BARE}_") in spelling_free_paths


def covers(pattern: str, path: str) -> bool:
    """Whether `pattern` names this field or a list that holds it. ``*`` stands for any text."""
    parts = path.split(".")
    ancestors = ("_".join(parts[:length]) for length in range(1, len(parts) + 1))
    return is_same(pattern, path) or any(map(_compiled(pattern).fullmatch, ancestors))


def specificity(pattern: str) -> tuple[int, bool]:
    """Of several patterns that cover a field, the one that spells out most applies."""
    return len(pattern.replace("*", "")), "*" not in pattern


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, spelling_free(pattern).split("*"))), re.DOTALL)
