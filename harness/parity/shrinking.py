"""Shrinks an input on which a port fails, for as long as it fails in the same way."""

import re
from collections.abc import Callable
from time import monotonic

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.core.arrays import Ints
from omiparity.core.verdict import Verdict
from omiparity.parity.comparison import Comparison

_MOST_TRIES = 150
_MOST_SECONDS = 20.0


def shrink(
    problem: Problem, failure: Comparison, judged: Callable[[Problem], Comparison]
) -> Problem:
    """Drop rows and columns, and then digits."""
    symptom, deadline, tries = _symptom(failure), monotonic() + _MOST_SECONDS, 0

    def still_fails(smaller: Problem) -> bool:
        nonlocal tries
        tries += 1
        affordable = tries <= _MOST_TRIES and monotonic() < deadline
        return affordable and _symptom(judged(smaller)) == symptom

    for _ in range(2):
        if isinstance(problem.x, np.ndarray):
            problem = _fewer(problem, problem.x.shape[1], Problem.take_columns, still_fails)
        problem = _fewer(problem, len(problem.x), Problem.take_rows, still_fails)
    for decimals in range(3):
        if still_fails(rounded := _rounded(problem, decimals)):
            return rounded
    return problem


def _symptom(comparison: Comparison) -> tuple[object, ...]:
    """What must not change, lest the input shrink to an example of another fault."""
    if comparison.verdict is not Verdict.DIFFERENT:
        return ()
    if not comparison.failures:
        return tuple(line.partition(":")[0] for line in comparison.note.splitlines()[:2])
    first = comparison.failures[0]
    cause = re.sub(r"[-+]?\d[\d.e+-]*", "", first.cause)
    return first.name, np.isfinite(first.difference), first.tie.startswith("A tie lies"), cause


def _fewer(
    problem: Problem,
    size: int,
    keeping: Callable[[Problem, Ints], Problem],
    still_fails: Callable[[Problem], bool],
) -> Problem:
    """Try without each half, then each quarter, and so on down to single rows or columns."""
    kept, width = np.arange(size), size
    while width > 1:
        width, start = (width + 1) // 2, 0
        while start < len(kept) and width < len(kept):
            fewer = np.delete(kept, slice(start, start + width))
            if still_fails(keeping(problem, fewer)):
                kept = fewer
            else:
                start += width
    return keeping(problem, kept)


def _rounded(problem: Problem, decimals: int) -> Problem:
    return problem.map_numbers(lambda numbers: np.round(numbers, decimals) + 0.0)
