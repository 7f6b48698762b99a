"""Runs one case on both sides, and judges it as `op.check_port` does."""

import logging
import time
from dataclasses import dataclass

from omiparity.adapters.registry import find_method
from omiparity.core.fit import Fit
from omiparity.parity.case import Case
from omiparity.parity.judging import judge
from omiparity.parity.rules import Rules
from omiparity.parity.sides import Port, Reference
from tests.at_large.kkmeans_start import KKMEANS_START

TIME_LIMIT = 600
_LOG = logging.getLogger(__name__)


def sides(name):
    """The port and its reference. Of kkmeans, only the start is meant to be R's."""
    if name == "kkmeans":
        return KKMEANS_START
    return find_method(f"py:{name}"), find_method(f"r:{name}")


@dataclass
class Trial:
    """A case with each side's fit or exception, and their `comparison`."""

    method: str
    case: Case

    def __post_init__(self):
        start = time.perf_counter()
        port, reference = sides(self.method)
        self.rules = Rules.of(reference.spec)
        self.reference = Reference(reference, self.rules, TIME_LIMIT)
        answered = self.reference.answer(self.case)
        self.ours = Port(port).outcome(self.case, self.case.seeds[0])
        (self.theirs,) = answered.outcomes
        rounds = self.reference.sensitivities(answered)
        self.comparison = judge(self.ours, self.theirs, self.case, self.rules, rounds)
        _LOG.info("%.3f s, %s", time.perf_counter() - start, self)

    @property
    def both_answered(self):
        return isinstance(self.ours, Fit) and isinstance(self.theirs, Fit)

    def __str__(self):
        return f"{self.method}, case {self.case.name}: {self.comparison}"
