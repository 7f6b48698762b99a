"""Finds the misspelt names among a user's declarations, each of which could hide a fault."""

from collections.abc import Collection, Iterable, Iterator

from omiparity.core.errors import unknown_name
from omiparity.core.fit import Fit
from omiparity.parity import paths
from omiparity.parity.comparison import Comparison
from omiparity.parity.field_rules import Close, Known
from omiparity.parity.pairing import pair_fields
from omiparity.parity.rules import Rules


def refuse_unknown_fields(declared: Iterable[str], answers: Iterable[object], rules: Rules) -> None:
    """Each of `declared` must name a field of R's, or a row or column of one, in some answer."""
    unknown = list(declared)
    fields: dict[str, None] = {}
    for answer in answers:
        if unknown and isinstance(answer, Fit):
            pairs = pair_fields(answer, answer, rules.for_r_alone()).pairs
            fields |= dict.fromkeys([*answer.fields(), *pairs])
            known = {part for path in fields for part in _ways_to_name(path)}
            for pair in pairs.values():
                for name in (name for axis in pair.names for name in axis or ()):
                    known |= {
                        paths.spelling_free(one) for one in (name, paths.join(pair.path, name))
                    }
            unknown = [name for name in unknown if not paths.is_among(name, known)]
    if unknown and fields:
        raise unknown_name("field of the reference", unknown[0], fields)


def _ways_to_name(path: str) -> Iterator[str]:
    parts = path.split(".")
    for length, part in enumerate(parts, 1):
        yield from (part, "_".join(parts[:length]))


def refuse_unknown_cases(rules: Rules, others: Iterable[str], known: Collection[str]) -> None:
    of_rules = (rule.cases or () for _, rule in rules.fields if isinstance(rule, Known))
    for name in (*others, *(name for names in of_rules for name in names)):
        if name not in known:
            raise unknown_name("case", name, known)


def idle_declarations(cases: Iterable[Comparison], rules: Rules) -> Iterator[str]:
    """A mapped name or a tolerance that applied to nothing."""
    judged = [case for case in cases if not case.stops]
    seen = dict.fromkeys(
        path
        for case in judged
        for path in (
            *(one.name for one in case.fields),
            *case.not_compared,
            *case.ignored,
            *case.known,
        )
    )
    used = {name for case in judged for name in case.used_names}
    for name, target in rules.names.items() if judged else ():
        if name not in used and not paths.is_same(name, target):
            yield f"The port returns nothing named {name!r} that could stand for R's {target!r}."
    for pattern, rule in rules.fields if judged else ():
        if isinstance(rule, Close) and not any(paths.covers(pattern, path) for path in seen):
            yield f"A tolerance applies to nothing. {unknown_name('field', pattern, seen)}"
