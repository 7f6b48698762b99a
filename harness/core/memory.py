"""Refuses work that cannot fit in memory, before it starts."""

import os

from omiparity.core.errors import InputError

_GIB = 2**30


def require_pairs_fit(n: int, copies: float = 1.0) -> None:
    """Refuse `n` rows if `copies` n × n matrices of doubles exceed this machine's memory."""
    needed = copies * 8 * n * n
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > installed:
        raise InputError(
            f"All pairs of {n:,} rows need {needed / _GIB:,.0f} GiB, and this machine has "
            f"{installed / _GIB:.0f} GiB. If the rows are features, transpose the matrix."
        )
