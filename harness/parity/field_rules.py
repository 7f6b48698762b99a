"""``op.close``, ``op.ignore`` and ``op.known``: what a user says about single fields."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

from omiparity.core.errors import InputError, unknown_name


@dataclass(frozen=True)
class Close:
    rtol: float | None = None
    atol: float = 0.0
    outliers: float = 0.0

    def __str__(self) -> str:
        given = [] if self.rtol is None else [f"rtol {self.rtol:g}"]
        given += [f"atol {self.atol:g}"] if self.atol else []
        given += [f"{100 * self.outliers:g}% outliers"] if self.outliers else []
        return ", ".join(given) or "the default"


@dataclass(frozen=True)
class Ignore:
    reason: str


@dataclass(frozen=True)
class Known:
    reason: str
    cases: tuple[str, ...] | None = None


FieldRule = Close | Ignore | Known


def close(rtol: float | None = None, atol: float = 0.0, outliers: float = 0.0) -> Close:
    """Let a field's elements differ from R's by ``atol + rtol * abs(R's)``.

    Parameters
    ----------
    rtol : float, optional
        The relative error that each element may have. By default the check's `tolerance`.
    atol : float
        The absolute error that each element may have on top of that.
    outliers : float
        The share of the elements that may differ by any amount, or be missing on one side.

    Examples
    --------
    >>> str(close(rtol=1e-3, outliers=0.01))
    'rtol 0.001, 1% outliers'
    """
    for name, value, limit in (("rtol", rtol, 1), ("atol", atol, inf), ("outliers", outliers, 1)):
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if (name, value) != ("rtol", None) and not (is_number and 0 <= (value or 0) < limit):
            raise InputError(f"{name} must be a number from 0 to below {limit}, not {value!r}.")
    return Close(None if rtol is None else float(rtol), float(atol), float(outliers))


def ignore(reason: str) -> Ignore:
    """Leave a field out of the comparison, whichever side returns it, and say why.

    Examples
    --------
    >>> ignore("another estimator").reason
    'another estimator'
    """
    return Ignore(_checked_reason(reason, "ignore"))


def known(reason: str, cases: str | Collection[str] | None = None) -> Known:
    """Accept that a field differs from R's. The check fails once it no longer does.

    Parameters
    ----------
    reason : str
    cases : str or collection of str, optional
        The cases in which it differs; in all others it must agree. By default it may differ in
        any case, and must in at least one.

    Examples
    --------
    >>> known("ties are averaged", cases="ties").cases
    ('ties',)
    """
    named = (cases,) if isinstance(cases, str) else cases
    if named is not None and not (named and all(isinstance(name, str) for name in named)):
        raise InputError(f"cases takes the names of one or more cases, not {cases!r}.")
    return Known(_checked_reason(reason, "known"), None if named is None else tuple(named))


def _checked_reason(reason: object, function: str) -> str:
    if not isinstance(reason, str) or not reason.strip():
        raise InputError(f'Give a reason, as in op.{function}("another estimator").')
    return reason


def read_field_rules(fields: Mapping[str, Any]) -> tuple[tuple[str, FieldRule], ...]:
    """Each pattern with each of its rules. A rule may be a table, as in a study file."""
    if not isinstance(fields, Mapping):
        raise InputError(f"fields maps paths to op.close, op.ignore or op.known, not {fields!r}.")
    return tuple(
        (str(path), rule) for path, given in fields.items() for rule in _rules(path, given)
    )


def _rules(path: str, given: Any) -> Iterator[FieldRule]:
    if isinstance(given, FieldRule):
        yield given
    elif isinstance(given, list | tuple) and given:
        for one in given:
            yield from _rules(path, one)
    elif isinstance(given, Mapping) and given:
        yield from _rules_of_table(path, given)
    else:
        raise InputError(
            f"The field {path!r} needs op.close, op.ignore or op.known, not {given!r}."
        )


def _rules_of_table(path: str, table: Mapping[str, Any]) -> Iterator[FieldRule]:
    keys = ("rtol", "atol", "outliers", "ignore", "known", "cases")
    for key, value in table.items():
        if key not in keys and isinstance(value, Mapping):
            raise InputError(f'Write a path with a dot in quotes: "{path}.{key}".')
        if key not in keys:
            raise unknown_name(f"setting of the field {path!r}:", key, keys)
    if tolerances := {key: table[key] for key in keys[:3] if key in table}:
        yield close(**tolerances)
    if "ignore" in table:
        yield ignore(table["ignore"])
    if "known" in table or "cases" in table:
        yield known(table.get("known", ""), table.get("cases"))
