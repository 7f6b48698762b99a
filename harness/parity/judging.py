"""The verdict on one case, from what the two sides did."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from omiparity.core.errors import DegenerateKernelError, InputError, RefusalError, WorkerError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict, worst
from omiparity.parity.axes import shared_axes
from omiparity.parity.case import Case
from omiparity.parity.comparison import STREAM, Comparison, compare_pairs, conclude
from omiparity.parity.field_result import FieldResult
from omiparity.parity.pairing import Pairing, pair_fields
from omiparity.parity.rules import Rules
from omiparity.parity.sensitivity import (
    NOT_MEASURED,
    Sensitivity,
    input_scale,
    is_exact,
    shape_key,
)
from omiparity.parity.shapes import of_pair
from omiparity.parity.solutions import nearest_solution
from omiparity.parity.ties import tie_at
from omiparity.parity.tolerance import TIMES_ROUNDING

Outcome = Fit | BaseException
_OUT_OF_REACH = 100  # times the movement so far, which more rounds will not close
_MOVES_AS_FAR = "R's own answer moves as far when its input changes in the last bit."
_LONGEST_MESSAGE = 300  # characters of an error's


def rules_for(case: Case, rules: Rules) -> Rules:
    """`rules`, with what they need to know of the case."""
    # A port gets `x` as a bare array, where R gets its row and column names too.
    axes = shared_axes({"x": case.problem.joined()}) if case.problem else []
    unseen = frozenset(name for axis in axes for name in axis.names or ())
    if case.problem and case.problem.ids:
        unseen |= frozenset(case.problem.ids)
    return replace(rules, case=case.name, unseen_names=unseen, input_scale=input_scale(case))


def judge(
    port: Outcome,
    reference: Outcome,
    case: Case,
    rules: Rules,
    sensitivities: Iterable[Sensitivity] = (),
) -> Comparison:
    """Judge one case from each side's fit or exception.

    `sensitivities` gives R's movement after each round of noise. Each may cost a run of R, so it
    is read only as far as needed.
    """
    rules = rules_for(case, rules)
    if not (isinstance(port, Fit) and isinstance(reference, Fit)):
        return without_values(port, reference, rules)
    pairing = pair_fields(port, reference, rules)
    results = compare_pairs(pairing, port, reference, rules)
    solution = nearest_solution(results, pairing, reference, case, rules)
    rounds, found = chain(sensitivities, [NOT_MEASURED]), Sensitivity()
    while not found.complete and any(map(_noise_may_explain, solution.accepted(results))):
        found = next(rounds)
        results = compare_pairs(
            pairing, port, reference, rules, found.rounding, estimate=found.complete
        )
    results = [
        replace(one, tie=tie_at(one, pairing.pairs[one.name], case.problem, reference, rules))
        if not one.verdict.passes and one.name in pairing.pairs
        else one
        for one in results
    ]
    results, note = solution.applied(results)
    comparison = conclude(results, pairing, rules).with_note(note)
    if not comparison.failures or not all(map(_noise_may_explain, comparison.failures)):
        return comparison
    if is_exact(case):
        tied = any(one.tie for one in comparison.failures)
        note = "The input is exact, so last-bit noise is no excuse." if tied else ""
        return comparison.with_note(note)
    return _unless_undecidable(comparison, pairing, chain([found], rounds))


def _noise_may_explain(result: FieldResult) -> bool:
    if result.verdict.passes:
        return False
    if result.errors is not None and result.beyond is not None:
        return bool(np.isfinite(result.errors[result.beyond]).any())
    return bool(np.isfinite(result.difference) or result.other_shape)


def _unless_undecidable(
    comparison: Comparison, pairing: Pairing, rounds: Iterator[Sensitivity]
) -> Comparison:
    for found in rounds:
        shares = [_share_of_movement(one, pairing, found) for one in comparison.failures]
        if max(shares) <= 1:
            return undecidable(comparison, _MOVES_AS_FAR)
        # A field that has not moved yet, such as labels, may still jump if the others are near.
        moved = [share for share in shares if np.isfinite(share)]
        if not moved or max(moved) > _OUT_OF_REACH:
            break
    return comparison


def _share_of_movement(failure: FieldResult, pairing: Pairing, found: Sensitivity) -> float:
    """The difference, as a multiple of how far R's own field has moved."""
    if failure.other_shape:
        return 0.0 if shape_key(failure) in found.differences else np.inf
    if failure.name == STREAM:  # the gap between two random draws has no size
        return 0.0 if STREAM in found.differences else np.inf
    if failure.errors is None or failure.beyond is None:
        moved_share = found.differences.get(failure.name)
        return failure.difference / moved_share if moved_share else np.inf
    moved = of_pair(found.instability, pairing.pairs[failure.name])
    if moved is None or not moved.any() or moved.shape != failure.errors.shape:
        return np.inf
    errors = failure.errors[failure.beyond]
    with np.errstate(divide="ignore"):
        # An unstable element excuses no other, and none a larger error than the field's movement.
        by_element = (errors / (TIMES_ROUNDING * moved[failure.beyond])).max()
    # The movement is kept as the nearest power of two.
    return float(max(by_element, errors.max() / (np.sqrt(2) * moved.max())))


def undecidable(comparison: Comparison, note: str) -> Comparison:
    fields = tuple(
        one if one.verdict.passes else replace(one, verdict=Verdict.UNDECIDABLE)
        for one in comparison.fields
    )
    unpaired = comparison.only_r or comparison.only_port
    verdict = worst([Verdict.UNDECIDABLE, *([Verdict.INCOMPLETE] if unpaired else [])])
    return replace(comparison, verdict=verdict, fields=fields).with_note(note)


def without_values(port: Outcome, reference: Outcome, rules: Rules) -> Comparison:
    note = f"R {_did(reference)}\nThe port {_did(port)}"
    stops = type(reference).__name__, type(port).__name__
    if isinstance(reference, RefusalError) and isinstance(port, ValueError):
        return Comparison(Verdict.BOTH_REFUSE, note=note, stops=stops)
    if isinstance(reference, DegenerateKernelError) and isinstance(port, Fit):
        return Comparison(Verdict.UNDECIDABLE, note=f"R was not asked: {reference}", stops=stops)
    if rule := rules.known("*"):
        return Comparison(Verdict.KNOWN, note=note, known={"*": rule}, stops=stops)
    if isinstance(reference, RefusalError) and not isinstance(port, Fit | WorkerError):
        note += "\nWhere R stops, a port must raise ValueError."
    defect = f"\nR's defect: {rules.r_defect}" if rules.r_defect else ""
    return Comparison(Verdict.DIFFERENT, note=note + defect, stops=stops)


def _did(outcome: Outcome) -> str:
    if isinstance(outcome, Fit):
        return "gave an answer."
    if isinstance(outcome, WorkerError):
        return f"did not finish: {outcome}"
    said = " ".join(str(outcome).split())
    said = said if len(said) <= _LONGEST_MESSAGE else f"{said[:_LONGEST_MESSAGE]}…"
    if place := getattr(outcome, "raised_at", ""):
        said += f" ({place})"
    if isinstance(outcome, InputError):
        return f"refused: {said}"
    return f"raised {type(outcome).__name__}: {said}"
