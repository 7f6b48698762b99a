"""Refuses work that cannot fit in memory, before it starts."""

import os
from functools import cache
from pathlib import Path

from omiparity.core.errors import InputError

MOST_VALUES = 2_000_000_000
_GIB = 2**30
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def usable_memory() -> int:
    """The bytes of memory installed, or the container's limit if that is lower."""
    limits = [Path(name).read_text().strip() for name in _CONTAINER_LIMITS if Path(name).is_file()]
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *(int(limit) for limit in limits if limit.isdigit())])


def require_pairs_fit(n: int, copies: float = 1.0) -> None:
    """Refuse `n` rows if `copies` n × n matrices of doubles exceed this machine's memory."""
    needed = copies * 8 * n * n
    if needed > usable_memory():
        raise InputError(
            f"All pairs of {n:,} rows need {needed / _GIB:,.0f} GiB, and this machine has "
            f"{usable_memory() / _GIB:.0f} GiB. If the rows are features, transpose the matrix, "
            "or read its file with samples = 'columns'."
        )


def require_values_fit(n: int, copies: float = 2.0) -> None:
    """Refuse a table of `n` values that is past the limit, or whose `copies` exceed the memory."""
    needed = copies * 8 * n
    if n > MOST_VALUES:
        cause = f"are past the limit of {MOST_VALUES:,}"
    elif needed > usable_memory():
        cause = f"need {needed / _GIB:,.1f} GiB, and this machine has {usable_memory() / _GIB:.1f}"
    else:
        return
    raise InputError(f"{n:,} values {cause}. Keep fewer features or samples.")
