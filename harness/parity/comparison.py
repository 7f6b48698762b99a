"""``op.compare``: two fits, field by field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.registry import find_method
from omiparity.adapters.spec import Gives, Shape, Spec
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.parity.embeddings import Alignment, align
from omiparity.parity.fields import FieldResult, as_array, compare_elements, differs, leaves
from omiparity.parity.partitions import LABEL_ORDER, compare_partitions, in_reference_order
from omiparity.parity.trees import MERGE_ORDER, as_merge, compare_trees, members

DEFAULT_TOLERANCE = 1e-8
_STREAM = "next_runif"


@dataclass(frozen=True)
class Rules:
    """How the fields of a reference are compared."""

    tolerance: float = DEFAULT_TOLERANCE
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    required: tuple[str, ...] = (Gives.LABELS, Gives.EMBEDDING)
    spectrum: str = ""
    r_defect: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < 1:
            raise InputError(f"The tolerance must lie from 0 to below 1, not {self.tolerance}.")

    @classmethod
    def of(cls, spec: Spec, tolerance: float = DEFAULT_TOLERANCE) -> "Rules":
        required = () if spec.gives is Gives.VALUES else (spec.gives,)
        return cls(tolerance, spec.shapes, required, spec.spectrum, spec.r_defect)

    def shape(self, name: str) -> Shape:
        usual = {"labels": Shape.PARTITION, "embedding": Shape.EMBEDDING}
        return self.shapes.get(name, usual.get(name, Shape.NUMBERS))

    def first(self, shape: Shape, names: Mapping[str, Any]) -> str | None:
        return next((name for name in names if self.shape(name) is shape), None)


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
    """

    verdict: Verdict
    fields: tuple[FieldResult, ...] = ()
    not_compared: tuple[str, ...] = ()
    note: str = ""

    @property
    def passed(self) -> bool:
        return self.verdict.passes

    @property
    def failures(self) -> tuple[FieldResult, ...]:
        return tuple(one for one in self.fields if not one.verdict.passes)

    @property
    def compared_values(self) -> bool:
        return any(one.informative and one.name != _STREAM for one in self.fields)

    @property
    def difference(self) -> float:
        """The largest of the fields' differences."""
        return max((one.difference for one in self.fields), default=np.nan)

    def reasons(self) -> list[str]:
        """Why the verdict is not `identical`, a line for each reason."""
        lines = []
        for one in self.failures:
            cause = f". Likely cause: {one.cause}" if one.cause else ""
            lines.append(f"{one.name}: {one.detail}{cause}.")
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
    if a.method.startswith("r:") and not b.method.startswith("r:"):
        a, b = b, a
    try:
        rules = Rules.of(find_method(b.method or a.method).spec, tolerance)
    except InputError:
        rules = Rules(tolerance)
    return compare_fits(a, b, rules)


def compare_fits(port: Fit, reference: Fit, rules: Rules) -> Comparison:
    if port.ids and reference.ids and port.ids != reference.ids:
        return Comparison(
            Verdict.DIFFERENT, note="The fits are of other rows, or in another order."
        )
    ours, theirs = _paired_leaves(port.fields(), reference.fields())
    results = [
        differs(name, "the port did not return it", informative=False)
        for name in rules.required
        if name in theirs and name not in ours
    ]
    results += _Fields(ours, theirs, rules).results()
    if port.next_runif is not None and reference.next_runif is not None:
        stream = compare_elements(_STREAM, port.next_runif, reference.next_runif, 0.0)
        cause = "" if stream.verdict.passes else "the two sides drew other random numbers"
        results.append(replace(stream, cause=cause))
    alone = [name for name in theirs | ours if name not in ours or name not in theirs]
    if not any(one.name != _STREAM for one in results):
        note = "The two sides have no field in common, so nothing was compared."
        return Comparison(Verdict.DIFFERENT, (), tuple(alone), note)
    verdict = max((one.verdict for one in results), key=lambda one: one.severity)
    note = f"R's defect: {rules.r_defect}" if rules.r_defect and not verdict.passes else ""
    return Comparison(verdict, tuple(results), tuple(alone), note)


def _paired_leaves(ours: dict[str, Any], theirs: dict[str, Any]) -> tuple[dict[str, Any], ...]:
    """Flatten both sides alike: a nested list is a matrix, and a table its named columns."""
    flat: tuple[dict[str, Any], ...] = ({}, {})
    for name in theirs | ours:
        pair = [ours.get(name), theirs.get(name)]
        tables = [isinstance(side, pd.DataFrame | Mapping | pd.Series) for side in pair]
        by_name = any(isinstance(side, Mapping) for side in pair) or all(map(_is_table, pair))
        if all(tables) and by_name:
            parts = (
                {f"{name}.{key}": item for key, item in side.items()}
                for side in pair
                if side is not None
            )
            for side, part in zip(flat, _paired_leaves(*parts), strict=True):
                side |= part
        elif isinstance(pair[1], np.ndarray | pd.DataFrame) and _is_nested_list(pair[0]):
            flat[0][name], flat[1][name] = np.array(pair[0]), pair[1]
        else:
            for side, value in zip(flat, pair, strict=True):
                side |= leaves(name, value)
            nested = [name not in side for side in flat]
            if pair[0] is not None and pair[1] is not None and nested[0] != nested[1]:
                flat[nested.index(True)][name] = "a list"
    return flat


def _is_table(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) and not (
        isinstance(value.columns, pd.RangeIndex) or value.dtypes.nunique() == 1
    )


def _is_nested_list(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return (
        is_list
        and all(isinstance(row, list | tuple | np.ndarray) for row in value)
        and len(set(map(len, value))) == 1
    )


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

    def _reference_numbers(self, name: str) -> Floats | None:
        return as_array(self.theirs[name])[0] if name in self.theirs else None

    def _compare(self, name: str) -> FieldResult:
        ours, theirs, tolerance = self.ours[name], self.theirs[name], self.rules.tolerance
        shape = self.rules.shape(name)
        if shape is Shape.PARTITION:
            return compare_partitions(name, ours, theirs)
        if shape is Shape.TREE:
            heights = self._reference_numbers(name.removesuffix("merge") + "height")
            return compare_trees(name, ours, theirs, heights, tolerance)
        if shape is Shape.EMBEDDING:
            if self.alignment is None or not self.rules.spectrum:
                spectrum = self._reference_numbers(self.rules.spectrum)
                self.alignment = align(ours, theirs, spectrum, tolerance)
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
        return result
