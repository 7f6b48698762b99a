"""How scores are named and numbers are written."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

SURVIVAL = "logrank_pvalue"
MISSING = "–"
FAILURES_COUNT = "A run without a score counts as the worst."


def shown(value: Any, form: str = "", *, is_limit: bool = False) -> str:
    if value is None or pd.isna(value):
        return MISSING
    if is_limit and value < 1:
        return f"≤ {shown(value, form)}"
    if isinstance(value, str):
        return "not reached" if form and value == "inf" else value
    if form == "yes":
        return "yes" if value else "no"
    if form == "p":
        if value == 0:
            return "0"
        # A third digit is kept where two would round across the usual threshold.
        digits = 3 if f"{value:.2g}" == "0.05" else 2
        return f"{value:.1e}" if value < 0.001 else f"{value:#.{digits}g}"
    if form == "size":
        return f"{value:,.0f}" if value >= 100 else f"{value:.2g}" if value < 10 else f"{value:.0f}"
    return format(value, form)


def pvalue_of(scores: Mapping[str, Any]) -> str:
    """A result's survival p-value with its interval, or the bound that stands in for it."""
    value, low, high = (
        shown(scores.get(f"logrank_{end}"), "p") for end in ("pvalue", "low", "high")
    )
    if scores.get("logrank_low") == 0:
        return f"p ≤ {value}"
    return f"p = {value} (95% interval {low} to {high})"


def in_words(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
