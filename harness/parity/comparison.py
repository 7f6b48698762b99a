"""The verdict on two answers, from all of their fields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from typing import Any

import numpy as np

from omiparity.core.arrays import Floats
from omiparity.core.errors import listing
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict, worst
from omiparity.parity.causes import Cause, Kind
from omiparity.parity.containers import as_leaf
from omiparity.parity.elements import compare_elements
from omiparity.parity.field_result import FieldResult, differs
from omiparity.parity.field_rules import Known
from omiparity.parity.pair import pair_of
from omiparity.parity.pairing import Pairing, pair_fields
from omiparity.parity.rules import Rules
from omiparity.parity.shapes import compare_by_shape
from omiparity.parity.tolerance import Tolerance

STREAM = "next_runif"
_MOST_SUGGESTED = 40  # unpaired fields of each side among which partners are sought
_ALIKE = Tolerance(rtol=1e-6, estimate_rounding=True)


@dataclass(frozen=True)
class Comparison:
    """The verdict on two answers to one problem.

    Attributes
    ----------
    fields : tuple of FieldResult
    note : str
        What happened, where that is not a matter of fields.
    only_r, only_port : tuple of str
        Data that were neither paired nor ignored, and so make the verdict `incomplete`.
    omitted, extra : tuple of str
        Fields of R's and of the port's that a declared method allows to stay unpaired.
    ignored : tuple of str
    known : mapping of str to (pattern, Known)
        The fields that differ as ``op.known`` says. The path "*" stands for the whole answer.
    suggested_names : mapping of str to str
        Unpaired fields of the port, with the unpaired field of R's that each seems to be.
    used_names : tuple of str
        The keys of ``names=`` that applied.
    stops : tuple of str
        If a side gave no answer: the kind of what R and the port did.
    """

    verdict: Verdict
    fields: tuple[FieldResult, ...] = ()
    note: str = ""
    only_r: tuple[str, ...] = ()
    only_port: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    known: Mapping[str, tuple[str, Known]] = field(default_factory=dict)
    suggested_names: Mapping[str, str] = field(default_factory=dict)
    used_names: tuple[str, ...] = ()
    stops: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict.passes

    def __bool__(self) -> bool:
        return self.passed

    @property
    def failures(self) -> tuple[FieldResult, ...]:
        return tuple(one for one in self.fields if not one.verdict.passes)

    @property
    def not_compared(self) -> tuple[str, ...]:
        """Data that only one side gave, and that are not ignored."""
        return (*self.only_r, *self.omitted, *self.only_port, *self.extra)

    @property
    def compared(self) -> tuple[str, ...]:
        """The fields in which values were compared."""
        return tuple(one.name for one in self.fields if one.informative and one.name != STREAM)

    @property
    def compared_values(self) -> bool:
        return bool(self.compared)

    @property
    def difference(self) -> float:
        """The largest of the fields' differences."""
        return max((one.difference for one in self.fields), default=np.nan)

    def with_note(self, note: str) -> "Comparison":
        return replace(self, note=f"{self.note}\n{note}".strip())

    def reasons(self, most_fields: int | None = None) -> list[str]:
        """Why the verdict is not `identical`, a line for each reason."""
        lines = []
        for one in self.failures[:most_fields]:
            lines.append(f"{one.name}: {one.detail}.")
            lines += [f"  {one.tie}."] if one.tie else []
            lines += [f"  Likely cause: {one.cause}."] if one.cause else []
        if most_fields is not None and (others := self.failures[most_fields:]):
            lines.append(f"Other fields that differ: {listing(one.name for one in others)}.")
        for side, unpaired in (("R", self.only_r), ("the port", self.only_port)):
            lines += [f"Only {side} returns {listing(unpaired, 8)}."] if unpaired else []
        by_reason: dict[str, list[str]] = {}
        for path, (_, rule) in self.known.items():
            by_reason.setdefault(rule.reason, []).append("the answer" if path == "*" else path)
        lines += [f"Known to differ in {listing(at, 3)}: {why}." for why, at in by_reason.items()]
        if self.verdict is Verdict.EQUIVALENT:
            named = (part for one in self.fields for part in one.freedom.split(", ") if part)
            freedoms = listing(dict.fromkeys(named), 4)
            within = f"Within {self.difference:.1e} (relative)" if self.difference else "The same"
            lines.append(f"{within}{f' up to {freedoms}' if freedoms else ''}.")
        return lines + self.note.splitlines()

    def summary(self) -> dict[str, Any]:
        """Everything, as plain data for JSON."""
        return vars(self) | {
            "fields": [one.summary() for one in self.fields],
            "known": {path: rule.reason for path, (_, rule) in self.known.items()},
            "not_compared": self.not_compared,
        }

    def __str__(self) -> str:
        allowed = (*self.omitted, *self.extra)
        skipped = [f"Not compared: {', '.join(allowed)}."] if allowed else []
        return "\n  ".join([self.verdict, *self.reasons(), *skipped])


def compare_fits(port: Fit, reference: Fit, rules: Rules) -> Comparison:
    """Compare two fits where R cannot be run again, so that its rounding is estimated."""
    pairing = pair_fields(port, reference, rules)
    return conclude(
        compare_pairs(pairing, port, reference, rules, {}, estimate=True), pairing, rules
    )


def compare_pairs(
    pairing: Pairing,
    port: Fit,
    reference: Fit,
    rules: Rules,
    rounding: Mapping[str, Floats] | None = None,
    *,
    estimate: bool = False,
) -> list[FieldResult]:
    """Each pair's result, given R's `rounding`. With `estimate`, that is all there will be."""
    if port.ids and reference.ids and port.ids != reference.ids:
        return [differs("rows", "the fits are of other rows, or in another order")]
    results = compare_by_shape(pairing, reference, rules, rounding or {}, estimate)
    if pairing.captions != pairing.pairs.keys() or pairing.only_r:
        # Beside numbers, a matching caption such as a test's name shows nothing.
        results = [
            replace(one, informative=False) if one.name in pairing.captions else one
            for one in results
        ]
    both_drew = port.next_runif is not None and reference.next_runif is not None
    if both_drew and port.next_runif == reference.next_runif:
        results.append(FieldResult(STREAM, Verdict.IDENTICAL))
    elif both_drew and not rules.is_ignored(STREAM):
        cause = Cause("the two sides drew other random numbers", Kind.RANDOM_NUMBERS)
        results.append(
            differs(STREAM, "the random stream ends elsewhere than R's", 1.0, cause=cause)
        )
    return results


def conclude(results: Iterable[FieldResult], pairing: Pairing, rules: Rules) -> Comparison:
    """Account for the unpaired fields and the known differences."""
    results, known = list(results), {}
    nothing_in_common = all(one.name == STREAM for one in results)
    results += [
        differs(path, "the port did not return it", informative=False)
        for path in pairing.only_r
        if rules.is_required(path)
    ]
    only_r = [path for path in pairing.only_r if not rules.is_required(path)]
    omitted = [path for path in only_r if rules.may_be_unpaired(path, of_port=False)]
    extra = [path for path in pairing.only_port if rules.may_be_unpaired(path, of_port=True)]
    unpaired = [path for path in (*only_r, *pairing.only_port) if path not in (*omitted, *extra)]
    for path in (*unpaired, *(one.name for one in results if not one.verdict.passes)):
        if rule := rules.known(path):
            known[path] = rule
    results = [replace(one, verdict=Verdict.KNOWN) if one.name in known else one for one in results]
    unpaired = [path for path in unpaired if path not in known]
    verdicts = [one.verdict for one in results]
    verdicts += [Verdict.KNOWN] if known else []
    verdicts += [Verdict.INCOMPLETE] if unpaired else []
    note = ""
    if nothing_in_common and (unpaired or not (known or results)):
        verdict, note = _without_pairs(pairing)
        verdicts.append(verdict)
    verdict = worst(verdicts)
    if rules.r_defect and not verdict.passes:
        note = f"{note}\nR's defect: {rules.r_defect}".strip()
    return Comparison(
        verdict,
        tuple(results),
        note,
        only_r=tuple(path for path in unpaired if path in pairing.only_r),
        only_port=tuple(path for path in unpaired if path in pairing.only_port),
        omitted=tuple(omitted),
        extra=tuple(extra),
        ignored=tuple(dict.fromkeys(pairing.ignored)),
        known=known,
        used_names=tuple(sorted(pairing.used_names)),
        suggested_names=_suggested_names(pairing, rules) if unpaired else {},
    )


def _without_pairs(pairing: Pairing) -> tuple[Verdict, str]:
    if pairing.only_port and pairing.only_r:
        return Verdict.DIFFERENT, "The two sides have no field in common, so nothing was compared."
    if pairing.only_port or pairing.only_r:
        return Verdict.DIFFERENT, f"{'R' if pairing.only_port else 'The port'} returned no data."
    return Verdict.IDENTICAL, "Neither side returned data that are not ignored."


def _suggested_names(pairing: Pairing, rules: Rules) -> dict[str, str]:
    """Partners that have the same values, or else much the same name."""
    ours, theirs = (
        dict(islice(side.items(), _MOST_SUGGESTED)) for side in (pairing.only_port, pairing.only_r)
    )
    suggested: dict[str, str] = {}
    for by_value in (True, False):
        for path in ours.keys() - suggested.keys():
            parent = path.rpartition(".")[0]
            free = [
                one
                for one in theirs
                if one.rpartition(".")[0] == parent and one not in suggested.values()
            ]
            if by_value:
                found = [one for one in free if _are_alike(ours[path], theirs[one], rules)]
            else:
                found = get_close_matches(path, free, n=1, cutoff=0.7)
            if len(found) == 1:
                suggested[path] = found[0]
    return {path: suggested[path] for path in ours if path in suggested}


def _are_alike(ours: Any, theirs: Any, rules: Rules) -> bool:
    pair = pair_of("", as_leaf(ours), as_leaf(theirs), rules, in_table=True)
    result = compare_elements(pair, _ALIKE)
    return result.verdict.passes and result.informative and pair.theirs.dtype != object
