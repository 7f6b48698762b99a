"""The outcomes of a parity check."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """From best to worst. Several fields or cases have the verdict of their worst."""

    IDENTICAL = "identical"
    EQUIVALENT = "equivalent"
    SAME_DISTRIBUTION = "same-distribution"
    BOTH_REFUSE = "both-refuse"
    KNOWN = "known"
    UNDECIDABLE = "undecidable"
    INCOMPLETE = "incomplete"  # worse, so that allowing the undecidable never hides it
    DIFFERENT = "different"

    @property
    def passes(self) -> bool:
        return self.severity < Verdict.UNDECIDABLE.severity

    @property
    def severity(self) -> int:
        return _SEVERITY[self]


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The worst of `verdicts`. Nothing at all is no pass."""
    return max(verdicts, key=_SEVERITY.__getitem__, default=Verdict.DIFFERENT)
