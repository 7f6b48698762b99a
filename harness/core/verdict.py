"""The outcomes of a parity check."""

from enum import StrEnum


class Verdict(StrEnum):
    """From best to worst. Several fields or cases have the verdict of their worst."""

    IDENTICAL = "identical"
    EQUIVALENT = "equivalent"
    SAME_DISTRIBUTION = "same-distribution"
    BOTH_REFUSE = "both-refuse"
    UNDECIDABLE = "undecidable"
    DIFFERENT = "different"

    @property
    def passes(self) -> bool:
        return self not in (Verdict.UNDECIDABLE, Verdict.DIFFERENT)

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)
