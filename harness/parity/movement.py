"""How far R's own answer moves when its input changes in the last bit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.core.arrays import Bools, Floats
from omiparity.core.errors import InputError, WorkerError
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Distances, Kernel
from omiparity.core.views import View, Views
from omiparity.parity.comparison import compare_fits
from omiparity.parity.fields import FieldResult
from omiparity.parity.rules import Rules

# A correct port is one more draw of the rounding, so it exceeds the largest of n draws about once
# in n + 1 times. Where R's answer moves at all, ten draws would call many such ports different.
FIRST_ROUNDS, ROUNDS = 10, 100
_MIXER = 0x9E3779B97F4A7C15


def is_exact(problem: Problem) -> bool:
    """Whether ties in the input are exact, so that rounding cannot excuse another tie rule."""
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
            moved = refit(_nudged(problem, round_))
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


def _nudged(problem: Problem, round_: int) -> Problem:
    x = _nudged_data(problem.x, round_)
    y = _nudged_numbers(problem.y, round_) if isinstance(problem.y, np.ndarray) else problem.y
    near = replace(problem, x=x, y=y)
    if problem.apart is None:
        return near
    return replace(near, apart=(_nudged_data(problem.apart[0], round_), near.numbers))


def _nudged_data(data: Any, round_: int) -> Any:
    if isinstance(data, Views):
        views = (View(_nudged_data(one.data, round_), one.rows) for one in data.parts.values())
        return Views(zip(data.parts, views, strict=True), data.ids)
    if isinstance(data, Distances):
        return Distances(_nudged_numbers(data.condensed, round_), data.ids)
    if isinstance(data, Kernel):
        return Kernel(_nudged_numbers(data.matrix, round_), data.ids)
    return _nudged_numbers(data, round_)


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
