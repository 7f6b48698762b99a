"""How far R's own answer moves when its input changes in the last bit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.core.arrays import Bools, Floats
from omiparity.core.errors import InputError, WorkerError
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Kernel
from omiparity.parity.comparison import compare_fits
from omiparity.parity.fields import FieldResult
from omiparity.parity.rules import Rules

# A correct port is one more draw of the rounding, so it exceeds the largest of n draws about once
# in n + 1 times. Where R's answer moves at all, ten draws would call many such ports different.
FIRST_ROUNDS, ROUNDS = 10, 100
_MIXER = 0x9E3779B97F4A7C15


def is_exact(problem: Problem) -> bool:
    """Whether ties in the input are exact, so that rounding cannot excuse another tie rule."""
    problem = problem.joined()
    numbers = problem.numbers
    if isinstance(problem.y, np.ndarray) and not _is_round(problem.y).all():
        return False
    if isinstance(problem.x, Kernel):
        numbers = numbers[np.triu_indices(len(numbers), 1)]
    tied = not isinstance(problem.x, np.ndarray) and len(np.unique(numbers)) < len(numbers)
    return tied or bool(_is_round(numbers).all())


def movements(
    problem: Problem, answer: Fit, refit: Callable[[Problem], Fit], rules: Rules
) -> Iterator[dict[str, float]]:
    """Each field's largest movement so far, after each round of noise."""
    largest: dict[str, float] = {}
    for round_ in range(0 if is_exact(problem) else ROUNDS):
        if round_ == FIRST_ROUNDS and max(largest.values(), default=0.0) <= rules.tolerance / 2:
            return
        try:
            moved = refit(problem.map_numbers(partial(_nudged_numbers, round_=round_)))
        except (InputError, WorkerError):
            continue
        for one in compare_fits(moved, answer, replace(rules, names={})).fields:
            # A field that changed its shape gives no measure for a port's values.
            if one.other_shape:
                largest[shape_key(one)] = 1.0
            size = one.difference if np.isfinite(one.difference) else 0.0
            largest[one.name] = max(largest.get(one.name, 0.0), size)
        yield dict(largest)


def shape_key(result: FieldResult) -> str:
    """Under this name, a movement says that R's own field took that other shape."""
    return f"{result.name} of shape {result.other_shape}"


def _nudged_numbers(numbers: Floats, round_: int) -> Floats:
    """Equal values move alike, so duplicate rows, constant columns and symmetry survive."""
    mixed = (numbers.view(np.uint64) + np.uint64(round_ * _MIXER % 2**64)) * np.uint64(_MIXER)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(_MIXER)
    neighbours = np.nextafter(numbers, np.where(mixed >> np.uint64(63), np.inf, -np.inf))
    return np.where(_is_round(numbers), numbers, neighbours)


def _is_round(numbers: Floats) -> Bools:
    """Whole numbers, halves and the like, which no rounding produced."""
    with np.errstate(all="ignore"):
        short = (np.abs(numbers) < 2**31) & (numbers * 16 % 1 == 0)
    return np.asarray(short | ~np.isfinite(numbers))
