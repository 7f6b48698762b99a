"""``op.compare``: two fits, field by field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from omiparity.adapters.lookup import as_method, named_steps
from omiparity.adapters.spec import Shape, Spec
from omiparity.adapters.users.method import UserMethod
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.parity.embeddings import Alignment, align
from omiparity.parity.fields import FieldResult, as_array, compare_elements, differs
from omiparity.parity.pairing import paired_fields
from omiparity.parity.partitions import LABEL_ORDER, compare_partitions, in_reference_order
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules
from omiparity.parity.trees import MERGE_ORDER, as_merge, compare_trees, members

STREAM = "next_runif"


@dataclass(frozen=True)
class Comparison:
    """The verdict on two answers to one problem.

    Attributes
    ----------
    fields : tuple of FieldResult
    not_compared : tuple of str
        Fields that only one side gave.
    note : str
        What happened, where that is not a matter of fields.
    movement : mapping of str to float
        How far each field of R's answer moves when the input changes in its last bit, in the
        units of the field's difference. Empty unless it was measured.
    omitted : tuple of str
        Those of `not_compared` that R gave, and that a port need not give.
    """

    verdict: Verdict
    fields: tuple[FieldResult, ...] = ()
    not_compared: tuple[str, ...] = ()
    note: str = ""
    movement: Mapping[str, float] = field(default_factory=dict)
    omitted: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict.passes

    def __bool__(self) -> bool:
        return self.passed

    @property
    def failures(self) -> tuple[FieldResult, ...]:
        return tuple(one for one in self.fields if not one.verdict.passes)

    @property
    def compared_values(self) -> bool:
        return any(one.informative and one.name != STREAM for one in self.fields)

    @property
    def difference(self) -> float:
        """The largest of the fields' differences."""
        return max((one.difference for one in self.fields), default=np.nan)

    def reasons(self) -> list[str]:
        """Why the verdict is not `identical`, a line for each reason."""
        lines = []
        for one in self.failures:
            lines.append(f"{one.name}: {one.detail}.")
            if one.name in self.movement and np.isfinite(one.difference):
                lines.append(
                    f"  The difference is {one.difference:.2g}; last-bit noise moves R's own "
                    f"answer by {self.movement[one.name]:.2g}."
                )
            lines += [f"  {one.tie}."] if one.tie else []
            lines += [f"  Likely cause: {one.cause}."] if one.cause else []
        if self.verdict is Verdict.EQUIVALENT:
            freedoms = ", ".join(dict.fromkeys(one.freedom for one in self.fields if one.freedom))
            within = f"Within {self.difference:.1e}" if self.difference else "The same"
            lines.append(f"{within}{f' up to {freedoms}' if freedoms else ''}.")
        return lines + self.note.splitlines()

    def __str__(self) -> str:
        skipped = [f"Not compared: {', '.join(self.not_compared)}."] if self.not_compared else []
        return "\n  ".join([self.verdict, *self.reasons(), *skipped])


def compare(a: Fit, b: Fit, /, *, tolerance: float = DEFAULT_TOLERANCE) -> Comparison:
    """Compare two fits of the same input.

    The reference is the ``r:`` fit, or else `b`. Numbers may differ by `tolerance` times their
    field's largest finite value in the reference.

    Examples
    --------
    >>> str(compare(Fit(labels=np.array([2, 2, 1])), Fit(labels=np.array([1, 1, 2]))).verdict)
    'equivalent'
    """
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        raise InputError("compare takes two fits. To check a function, use check_port.")
    if _is_from_r(a) and not _is_from_r(b):
        a, b = b, a
    try:
        rules = Rules.of(_declared(b.method or a.method), tolerance)
    except InputError:
        rules = Rules(tolerance)
    comparison = compare_fits(a, b, rules)
    if comparison.passed and not comparison.compared_values:
        return replace(comparison, verdict=Verdict.DIFFERENT, note="No values were compared.")
    return comparison


def _declared(name: str) -> Spec:
    if any(isinstance(step, UserMethod) for step in named_steps(name)):
        raise InputError(name)
    return as_method(name).spec


def _is_from_r(fit: Fit) -> bool:
    return fit.method.startswith("r:") or "R" in fit.versions


def compare_fits(port: Fit, reference: Fit, rules: Rules) -> Comparison:
    if port.ids and reference.ids and port.ids != reference.ids:
        return Comparison(
            Verdict.DIFFERENT, note="The fits are of other rows, or in another order."
        )
    ours, theirs = paired_fields(port, reference, rules)
    results = [
        differs(name, "the port did not return it", informative=False)
        for name in rules.required
        if name in theirs and name not in ours
    ]
    results += _Fields(ours, theirs, rules).results()
    if not all(map(_is_caption, theirs.values())):
        # Beside numbers, a matching caption such as a test's name shows nothing.
        results = [
            replace(one, informative=False) if _is_caption(theirs[one.name]) else one
            for one in results
        ]
    if port.next_runif is not None and reference.next_runif is not None:
        stream = compare_elements(STREAM, port.next_runif, reference.next_runif, 0.0)
        cause = "" if stream.verdict.passes else "the two sides drew other random numbers"
        results.append(replace(stream, cause=cause))
    alone = [name for name in theirs | ours if name not in ours or name not in theirs]
    if not any(one.name != STREAM for one in results):
        note = "The two sides have no field in common, so nothing was compared."
        note = note if ours else "The port returned nothing."
        return Comparison(Verdict.DIFFERENT, (), tuple(alone), note)
    verdict = max((one.verdict for one in results), key=lambda one: one.severity)
    note = f"R's defect: {rules.r_defect}" if rules.r_defect and not verdict.passes else ""
    omitted = tuple(name for name in theirs if name not in ours and name not in rules.required)
    return Comparison(verdict, tuple(results), tuple(alone), note, omitted=omitted)


def _is_caption(value: Any) -> bool:
    return isinstance(value, str)


class _Fields:
    """The shared fields of two fits. Some take their freedom from others."""

    def __init__(self, ours: dict[str, Any], theirs: dict[str, Any], rules: Rules) -> None:
        self.ours, self.theirs, self.rules = ours, theirs, rules
        self.shared = {name: None for name in theirs if name in ours}
        self.done: dict[str, FieldResult] = {}
        self.alignment: Alignment | None = None

    def results(self) -> Iterator[FieldResult]:
        return map(self.result, self.shared)

    def result(self, name: str) -> FieldResult:
        if name not in self.done:
            self.done[name] = self._compare(name)
        return self.done[name]

    def _leader(self, shape: Shape, freedom: str) -> str | None:
        """The field of `shape`, if it is equivalent only under `freedom`."""
        name = self.rules.first(shape, self.shared)
        return name if name and self.result(name).freedom == freedom else None

    def _compare(self, name: str) -> FieldResult:
        ours, theirs, tolerance = self.ours[name], self.theirs[name], self.rules.tolerance
        shape = self.rules.shape(name)
        if shape is Shape.PARTITION:
            return compare_partitions(name, ours, theirs)
        if shape is Shape.TREE:
            height = name.removesuffix("merge") + "height"
            heights = _numbers(self.ours, height), _numbers(self.theirs, height)
            return compare_trees(name, ours, theirs, heights, tolerance)
        if shape is Shape.EMBEDDING:
            if self.alignment is None or not self.rules.spectrum:
                spectrum = _numbers(self.theirs, self.rules.spectrum)
                self.alignment = align(ours, theirs, spectrum)
            return self.alignment.compare(name, ours, theirs, tolerance)
        freedom = ""
        if shape is Shape.BY_CLUSTER and (labels := self._leader(Shape.PARTITION, LABEL_ORDER)):
            ours = in_reference_order(ours, self.ours[labels], self.theirs[labels])
            freedom = LABEL_ORDER
        if shape is Shape.LEAF_ORDER and (tree := self._leader(Shape.TREE, MERGE_ORDER)):
            merge = as_merge(self.ours[tree])
            assert merge is not None
            theirs, freedom = np.array(members(merge, len(merge))), MERGE_ORDER
        result = compare_elements(name, ours, theirs, tolerance, one_by_one=shape is Shape.PVALUES)
        if freedom and result.verdict.passes:
            return replace(result, verdict=Verdict.EQUIVALENT, freedom=freedom)
        if shape is Shape.NUMBERS and not result.verdict.passes and not result.cause:
            return replace(result, cause=_undeclared_freedom(name, ours, theirs))
        return result


def _numbers(fields: Mapping[str, Any], name: str) -> Floats | None:
    array = as_array(fields[name])[0] if name in fields else None
    return None if array is None or array.dtype == object else array.ravel()


def _undeclared_freedom(name: str, ours: Any, theirs: Any) -> str:
    values, whole = as_array(theirs)
    grouped = whole and 1 < len(set(values.ravel().tolist())) < values.size
    if grouped and compare_partitions(name, ours, theirs).verdict.passes:
        return "it is the same grouping under other labels; if it is a partition, declare it one"
    return ""
