"""One thing that the regression gate looked at."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class GateCheck:
    """How one `aspect` of a `task` compares with the baseline. `place` names its data."""

    place: str
    task: str
    aspect: str
    state: State
    message: str = ""
