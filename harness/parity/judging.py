"""The verdict on one case, from what the two sides did."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import isfinite
from typing import Any

from omiparity.adapters.fitting import fit_problem
from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.core.errors import InputError, RefusalError, WorkerError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.parity.comparison import STREAM, Comparison, compare_fits
from omiparity.parity.fields import FieldResult
from omiparity.parity.movement import FIRST_ROUNDS, is_exact, movements, shape_key
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules
from omiparity.parity.ties import tie_at

Outcome = Fit | BaseException
_OUT_OF_REACH = 100  # times the movement so far, which more rounds will not close


def judge(
    port: Outcome,
    reference: Outcome,
    method: Method,
    problem: Problem,
    params: Mapping[str, Any],
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    time_limit: float | None = None,
) -> Comparison:
    """Judge one case from each side's fit or exception.

    Parameters
    ----------
    port, reference : Fit or exception
    method, problem, params
        The reference and what it was given. Where values differ, it is called again, up to 100
        times with the fit's seed, to measure its movement under last-bit noise.
    time_limit : float, optional
        For each of those calls.
    """
    rules = Rules.of(method.spec, tolerance)
    if isinstance(reference, Fit):
        problem = problem.for_method(method.spec, method.name)
    moved: Iterable[Mapping[str, float]] = ()
    if isinstance(reference, Fit):
        seed, limit = reference.seed, limit_in_r(method, time_limit)
        moved = movements(
            problem, reference, lambda near: fit_problem(method, near, params, seed, limit), rules
        )
    return judge_by_rules(port, reference, problem, rules, moved)


def limit_in_r(method: Method, time_limit: float | None) -> float | None:
    """Only a call into R can be given a time limit."""
    return time_limit if method.runs_in_r else None


def judge_by_rules(
    port: Outcome,
    reference: Outcome,
    problem: Problem,
    rules: Rules,
    moved: Iterable[Mapping[str, float]] = (),
) -> Comparison:
    """As :func:`judge`. `moved` gives R's growing movement, and is read only as far as needed."""
    if not (isinstance(port, Fit) and isinstance(reference, Fit)):
        return without_values(port, reference, rules)
    comparison = compare_fits(port, reference, rules)
    if not comparison.failures:
        return comparison
    fields = tuple(
        one if one.verdict.passes else replace(one, tie=tie_at(one, problem, reference, rules))
        for one in comparison.fields
    )
    comparison = replace(comparison, fields=fields)
    if not all(isfinite(one.difference) or one.other_shape for one in comparison.failures):
        return comparison
    if is_exact(problem):
        note = "The input is exact, so last-bit noise is no excuse."
        return replace(comparison, note=f"{comparison.note}\n{note}".strip())
    for rounds, movement in enumerate(moved, 1):
        comparison = replace(comparison, movement=movement)
        if all(_is_within(one, movement) for one in comparison.failures):
            return replace(comparison, verdict=Verdict.UNDECIDABLE)
        if rounds >= FIRST_ROUNDS and not _may_reach(comparison.failures, movement):
            break
    return comparison


def _may_reach(failures: Iterable[FieldResult], movement: Mapping[str, float]) -> bool:
    """A field that has not moved yet, such as labels, may still jump if the others are near."""
    near = [_is_within(one, movement, _OUT_OF_REACH) for one in failures if movement.get(one.name)]
    return bool(near) and all(near)


def _is_within(failure: FieldResult, movement: Mapping[str, float], times: float = 1) -> bool:
    if failure.other_shape:
        return shape_key(failure) in movement
    moved = times * movement.get(failure.name, 0.0)
    # The gap between two random draws has no size.
    return moved > 0 if failure.name == STREAM else failure.difference <= moved


def without_values(port: Outcome, reference: Outcome, rules: Rules) -> Comparison:
    note = f"R {_did(reference)}\nThe port {_did(port)}"
    if isinstance(reference, RefusalError) and isinstance(port, ValueError):
        return Comparison(Verdict.BOTH_REFUSE, note=note)
    if isinstance(reference, RefusalError) and not isinstance(port, Fit | WorkerError):
        note += "\nWhere R stops, a port must raise ValueError."
    defect = f"\nR's defect: {rules.r_defect}" if rules.r_defect else ""
    return Comparison(Verdict.DIFFERENT, note=note + defect)


def _did(outcome: Outcome) -> str:
    if isinstance(outcome, Fit):
        return "gave an answer."
    if isinstance(outcome, WorkerError):
        return f"did not finish: {outcome}"
    if isinstance(outcome, InputError):
        return f"refused: {outcome}"
    return f"raised {type(outcome).__name__}: {outcome}"
