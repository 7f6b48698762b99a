"""Says whether a tie lies at the place where two answers first differ."""

import numpy as np

from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Shape
from omiparity.core.arrays import Floats
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Distances, Kernel
from omiparity.parity.fields import FieldResult, as_array, largest
from omiparity.parity.rules import Rules

_TIED = 1e-12
_NEARLY_REPEATED = 1e-6


def tie_at(result: FieldResult, problem: Problem, reference: Fit, rules: Rules) -> str:
    fields, shape = reference.fields(), rules.shape(result.name)
    if result.tie or result.place is None or result.name not in fields:
        return result.tie
    size = as_array(fields[result.name])[0].shape
    if shape is Shape.EMBEDDING and len(size) == 2 and rules.spectrum in fields:
        return _at_axis(result.place % size[1], as_array(fields[rules.spectrum])[0])
    if shape not in (Shape.PARTITION, Shape.NUMBERS) or size != (len(problem.x),):
        return ""
    # Only a partition's elements are known to stand for the input's rows.
    return _at_row(result.place, problem, "lies" if shape is Shape.PARTITION else "may lie")


def _at_axis(axis: int, spectrum: Floats) -> str:
    if axis >= len(spectrum):
        return ""
    near = np.abs(spectrum - spectrum[axis]) <= _NEARLY_REPEATED * largest(spectrum)
    if near.sum() > 1:
        return f"A tie lies there: the eigenvalue of component {axis + 1} is repeated, or nearly"
    return f"No tie lies there: the eigenvalue of component {axis + 1} stands apart"


def _at_row(row: int, problem: Problem, lies: str) -> str:
    x = problem.x
    with np.errstate(all="ignore"):
        if isinstance(x, Distances):
            gaps = x.square()[row]
        elif isinstance(x, Kernel):
            gaps = x.matrix.diagonal() + x.matrix[row, row] - 2 * x.matrix[row]
        elif isinstance(x, np.ndarray):
            gaps = np.sqrt(np.square(x - x[row]).sum(axis=1))
        else:
            return ""
    others = np.array([other for other in np.argsort(gaps, kind="stable") if other != row])
    name = problem.row_name
    if len(others) == 0 or not np.isfinite(gaps).all():
        return ""
    if gaps[others[0]] == 0:
        return f"A tie {lies} there: input row {name(row)} repeats row {name(others[0])}"
    equal = np.flatnonzero(np.diff(gaps[others]) <= _TIED * gaps[others[1:]])
    if len(equal):
        a, b = map(name, others[equal[0] : equal[0] + 2])
        return f"A tie may lie there: input row {name(row)} is equally far from rows {a} and {b}"
    return f"Input row {name(row)} has no tie among its distances to the other rows"
