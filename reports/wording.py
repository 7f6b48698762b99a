"""How scores are named and numbers are written."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from omiparity.core.results import Status
from omiparity.core.verdict import Verdict

SURVIVAL = "logrank_pvalue"
ENRICHED = ("n_enriched_clinical", "n_enriched")  # results of format 1 rank the second
MISSING = "–"
FAILURES_COUNT = "A run without a score counts as the worst."
UNCORRECTED = "These p-values are not corrected for the search over methods and settings."

# The words of the columns Verdict, Parity and Status.
MEANINGS: dict[str, str] = {
    Verdict.IDENTICAL: "the same bits as the reference",
    Verdict.EQUIVALENT: "within tolerance, apart from the order of labels, signs and the like",
    Verdict.SAME_DISTRIBUTION: "other random draws, but alike over many seeds",
    Verdict.BOTH_REFUSE: "both sides stopped with an error, so nothing was compared",
    Verdict.KNOWN: "differs only where the study says that it does",
    Verdict.UNDECIDABLE: "differs, but by no more than rounding moves the reference's own answer",
    Verdict.INCOMPLETE: "what was compared agrees, but some of the output was not compared",
    Verdict.DIFFERENT: "does not match the reference",
    Status.REFUSED: "the method has no answer for these data or settings",
    Status.ERROR: "the method stopped with an error",
    Status.CRASHED: "the method's process died",
    Status.TIME_LIMIT: "stopped at the study's time limit",
    Status.MEMORY_LIMIT: "stopped at the study's memory limit",
}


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
    text = format(value, form)
    is_rounded_zero = form and text.startswith("-") and not text.strip("-0.%")
    return text[1:] if is_rounded_zero else text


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
