"""The equivalence test for a port that has its own random generator.

Runs of the port and of R are compared by their energy distance (Székely and Rizzo), field by
field: twice the mean distance between the sides, less each side's own. It is zero only for equal
distributions. A field passes if the distance's upper confidence bound, as a share of R's
seed-to-seed distance, is below a margin. Too few runs therefore fail.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from omiparity.adapters.spec import Shape
from omiparity.core.arrays import Floats, Ints
from omiparity.core.errors import RefusalError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.parity.comparison import Comparison, compare_fits
from omiparity.parity.fields import FieldResult, as_array, differs, largest
from omiparity.parity.judging import Outcome, without_values
from omiparity.parity.pairing import Fields, paired_fields
from omiparity.parity.rules import Rules
from omiparity.parity.trees import as_merge, members

N_SEEDS = 400
MARGIN = 0.125  # what a shift of half a standard deviation gives for normal values
_CONFIDENCE = 0.95
_RESAMPLES = 1000
_PAIRS = 10_000


def compare_distributions(
    ports: Sequence[Outcome], references: Sequence[Outcome], rules: Rules
) -> Comparison:
    """Judge the port's runs by the reference's, each with a seed of its own."""
    ours, theirs = ([one for one in side if isinstance(one, Fit)] for side in (ports, references))
    for port in ports:
        if not isinstance(port, Fit | ValueError):
            return without_values(port, references[0], rules)
    for reference in references:
        if not isinstance(reference, Fit | RefusalError):
            return without_values(ports[0], reference, rules)
    if not ours or not theirs:
        return without_values([*ours, *ports][0], [*theirs, *references][0], rules)
    our_runs = [paired_fields(fit, theirs[0], rules)[0] for fit in ours]
    their_runs = [paired_fields(ours[0], fit, rules)[1] for fit in theirs]
    first = compare_fits(ours[0], theirs[0], rules)
    names = [one.name for one in first.fields if one.name in their_runs[0]]
    if not names:
        return first
    results = [_field(name, our_runs, their_runs, rules) for name in names]
    if len(ours) < len(ports) or len(theirs) < len(references):
        refused = [
            [[float(not isinstance(one, Fit))] for one in side] for side in (ports, references)
        ]
        result = _tested("refusals", np.array(refused[0]), np.array(refused[1]), 0.0)
        results.append(replace(result, informative=False))
    verdict = max((one.verdict for one in results), key=lambda one: one.severity)
    note = f"{len(ports)} seeds on each side."
    if verdict.passes:
        bound = max(one.difference for one in results)
        note += f" The energy distance is at most {bound:.3f} of R's spread; {MARGIN} is allowed."
    return Comparison(verdict, tuple(results), first.not_compared, note)


def _field(name: str, ours: list[Fields], theirs: list[Fields], rules: Rules) -> FieldResult:
    if not all(name in run for run in ours + theirs):
        return differs(name, "some runs did not return it", informative=False)
    arrays = [as_array(run[name])[0] for run in ours + theirs]
    shape = rules.shape(name)
    if shape is not Shape.PARTITION and any(array.dtype == object for array in arrays):
        codes = pd.factorize(np.array([repr(array.tolist()) for array in arrays]))[0]
        points = np.eye(codes.max() + 1)[codes]
    else:
        rows = [_invariants(array, shape) for array in arrays]
        points = np.full((len(rows), max(map(len, rows))), np.nan)
        for point, row in zip(points, rows, strict=True):
            point[: len(row)] = row
    informative = bool(np.isfinite(points[len(ours) :]).any())
    # Where the port's values are missing, infinite or absent is tested by itself.
    kinds = np.nan_to_num(np.where(np.isfinite(points), 0, points), nan=1, posinf=2, neginf=3)
    gaps = _tested(name, kinds[: len(ours)], kinds[len(ours) :], 0.0)
    if not gaps.verdict.passes:
        return differs(name, "its size or its missing values are unlike R's")
    points = np.where(np.isfinite(points), points, 0.0) / (largest(points[len(ours) :]) or 1.0)
    result = _tested(name, points[: len(ours)], points[len(ours) :], rules.tolerance)
    return replace(result, informative=informative)


def _invariants(array: Floats, shape: Shape) -> Floats:
    """A field as numbers that its freedom does not change."""
    if shape is Shape.PARTITION:
        codes = pd.factorize(array.ravel())[0]
        a, b = _pairs(len(codes))
        return np.where((codes[a] < 0) | (codes[b] < 0), np.nan, codes[a] == codes[b])
    if shape is Shape.EMBEDDING:
        columns = array.reshape(len(array), -1)
        a, b = _pairs(len(columns))
        between = np.linalg.norm(columns[a] - columns[b], axis=1)
        return np.concatenate([between, np.linalg.norm(columns, axis=1)])
    if shape is Shape.TREE and (merge := as_merge(array)) is not None:
        joined_at = np.zeros((len(merge) + 1,) * 2)
        for step in range(len(merge), 0, -1):
            rows = np.array(members(merge, step)) - 1
            joined_at[np.ix_(rows, rows)] = len(rows)
        return joined_at[_pairs(len(joined_at))]
    if shape is Shape.PVALUES:
        return np.log(np.maximum(array.ravel(), np.finfo(float).tiny))
    return (np.sort(array, axis=0) if shape is Shape.BY_CLUSTER else array).ravel()


def _pairs(n: int) -> tuple[Ints, Ints]:
    """All pairs of rows, or a fixed sample in which every row takes part alike."""
    if n * (n - 1) // 2 <= _PAIRS:
        a, b = np.triu_indices(n, 1)
        return a, b
    a = np.arange(max(_PAIRS, 2 * n)) % n
    return a, (a + np.random.RandomState(0).randint(1, n, len(a))) % n


def _tested(name: str, ours: Floats, theirs: Floats, tolerance: float) -> FieldResult:
    points = np.vstack([ours, theirs])
    distinct = np.ptp(points, axis=0) > tolerance
    from scipy.spatial.distance import pdist, squareform  # slow to load

    distances = squareform(pdist(points[:, distinct])) if distinct.any() else None
    if distances is None:
        return FieldResult(name, Verdict.SAME_DISTRIBUTION)
    n = len(ours)
    if len(theirs) < 2 or np.ptp(theirs, axis=0).max() <= tolerance:
        unlike = (np.abs(ours - theirs[0]) > tolerance).any(axis=1).sum()
        return differs(name, f"R gives one value for every seed; {unlike} of {n} runs give another")
    if n < 2:
        return differs(name, "the port answered only once")
    rng = np.random.RandomState(0)
    u, v = (
        np.vstack([np.ones(size), rng.multinomial(size, np.ones(size) / size, _RESAMPLES)]) / size
        for size in (n, len(theirs))
    )
    across = (u @ distances[:n, n:] * v).sum(axis=1)
    own = (u @ distances[:n, :n] * u).sum(axis=1)
    spread = (v @ distances[n:, n:] * v).sum(axis=1)
    # A run's zero distance to itself is left in. That errs upwards, and more so with few runs.
    shares = (2 * across - own - spread) / spread[0]
    bound = float(np.quantile(shares[1:], _CONFIDENCE))
    if bound < MARGIN:
        return FieldResult(name, Verdict.SAME_DISTRIBUTION, bound)
    detail = (
        f"equivalence is not shown: the energy distance is {shares[0]:.3f} of R's seed-to-seed "
        f"spread, and may be {bound:.3f}, where {MARGIN} is allowed"
    )
    advice = "; more seeds may settle it" if shares[0] < MARGIN else ""
    return differs(name, detail + advice, difference=bound)
