"""Pairs the fields of a port with the reference's, and flattens both alike."""

from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.r.values import is_matrix
from omiparity.adapters.spec import Shape
from omiparity.adapters.users.results import BARE, LABEL_NAMES, named_items, python_name
from omiparity.core.fit import Fit
from omiparity.parity.rules import PVALUE_NAMES, Rules

Fields = dict[str, Any]


def paired_fields(port: Fit, reference: Fit, rules: Rules) -> tuple[Fields, Fields]:
    """The vectors and matrices of both sides, under paths such as ``silinfo.widths``."""
    given = port.fields()
    # A field that is named but None is an answer, and a wrong one where R has a value.
    named = {python_name(name) for name in reference.fields()} - set(rules.required)
    given |= {
        name: "None" for name, value in port.values.items() if value is None and name in named
    }
    ours, theirs = _under_same_names(given, reference.fields(), rules)
    flat: tuple[Fields, Fields] = ({}, {})
    for name in theirs | ours:
        _flatten(name, ours.get(name), theirs.get(name), rules, flat)
    return flat


def _under_same_names(ours: Fields, theirs: Fields, rules: Rules) -> tuple[Fields, Fields]:
    ours = named_items(ours) or {}
    mapped = {rules.names[name]: value for name, value in ours.items() if name in rules.names}
    ours = {name: value for name, value in ours.items() if name not in rules.names} | mapped
    theirs = named_items(theirs) or {}
    our_labels = _first_of(LABEL_NAMES, ours)
    if list(theirs) == [BARE] and ours and BARE not in ours:
        if _parts(theirs[BARE], numbered=False) is not None and ours.keys() != {our_labels}:
            return {BARE: ours}, theirs
        if len(ours) == 1:
            ((name, value),) = ours.items()
            # The port's name for it says what it is, unless the user has.
            name = BARE if BARE in rules.shapes or rules.shape(name) is Shape.NUMBERS else name
            return {name: value}, {name: theirs[BARE]}
    if list(ours) == [BARE] and BARE not in theirs:
        parts = _parts(ours[BARE], numbered=False) or {}
        if parts.keys() & theirs.keys():
            return parts, theirs
        main = [name for name in rules.required if name in theirs] or list(theirs)
        return ({main[0]: ours[BARE]} if len(main) == 1 else ours), theirs
    for synonyms in (LABEL_NAMES, PVALUE_NAMES):
        our_name, their_name = _first_of(synonyms, ours), _first_of(synonyms, theirs)
        if our_name and their_name and their_name not in ours:
            ours[their_name] = ours.pop(our_name)
    return ours, theirs


def _first_of(names: tuple[str, ...], side: Fields) -> str | None:
    return next((name for name in names if name in side), None)


def _flatten(name: str, ours: Any, theirs: Any, rules: Rules, flat: tuple[Fields, Fields]) -> None:
    if ours is None or theirs is None:
        for side, value in zip(flat, (ours, theirs), strict=True):
            side |= {} if value is None else {name: value}
        return
    whole = rules.shape(name) is not Shape.NUMBERS and named_items(theirs) is None
    by_name = named_items(ours) is not None and isinstance(theirs, pd.Series | pd.DataFrame)
    if not by_name and (whole or not _is_nested(theirs)):
        flat[0][name], flat[1][name] = _as_leaf(ours), _as_leaf(theirs)
        return
    their_parts = _parts(theirs, numbered=True) or {}
    our_parts = _parts(ours, numbered=False) if _parts(theirs, numbered=False) else None
    if our_parts is None:
        items = _items(ours, columns=isinstance(theirs, pd.DataFrame))
        if items is None or len(items) != len(their_parts):
            flat[0][name] = "no list" if items is None else f"a list of {len(items)}"
            flat[1][name] = f"a list of {len(their_parts)}"
            return
        # Without names nothing can be left out, so a None must meet a NULL.
        our_parts = {
            key: "None" if item is None and their_parts[key] is not None else item
            for key, item in zip(their_parts, items, strict=True)
        }
    for key in their_parts | our_parts:
        part, their_part = our_parts.get(key), their_parts.get(key)
        if part is None and key in our_parts and their_part is not None:
            part = "None"
        _flatten(f"{name}.{key}", part, their_part, rules, flat)


def _is_nested(value: Any) -> bool:
    """Whether `value` is a list or a data frame, whose elements each have their own scale."""
    if isinstance(value, pd.DataFrame):
        return not is_matrix(value)
    items = _items(value) if isinstance(value, list | tuple | pd.Series) else None
    return named_items(value) is not None or not all(map(_is_atom, items or ()))


def _is_atom(value: Any) -> bool:
    return value is None or value is pd.NA or bool(np.isscalar(value))


def _parts(value: Any, *, numbered: bool) -> Fields | None:
    """The elements by name. Those that have no names of their own are `numbered` from 1."""
    if isinstance(value, pd.DataFrame | pd.Series):
        names = value.axes[-1]
        if names.is_unique and not isinstance(names, pd.RangeIndex):
            return named_items(dict(value.items()))
    if (named := named_items(value)) is not None or not numbered:
        return named
    items = _items(value, columns=True) or ()
    return {str(place + 1): item for place, item in enumerate(items)}


def _items(value: Any, *, columns: bool = False) -> list[Any] | None:
    if isinstance(value, pd.DataFrame):
        return [column for _, column in value.items()]
    if isinstance(value, np.ndarray) and value.ndim:
        return list(value.T if columns else value)
    return list(value) if isinstance(value, list | tuple | pd.Series) else None


def _as_leaf(value: Any) -> Any:
    """A nested list as a matrix. What is no vector or matrix becomes its own description."""
    if named_items(value) is not None:
        return "a named list"
    if isinstance(value, list | tuple | pd.Series) and _is_nested(value):
        try:
            return np.array(list(value), dtype=np.float64)
        except (TypeError, ValueError):
            return f"a list of {len(value)}"
    return value
