"""Python values to and from the worker's wire form. docs/r-values.md has the table of types."""

from typing import Any

from omiparity.adapters.r.code import Formula, R
from omiparity.adapters.r.decoding import decode
from omiparity.adapters.r.encoding import encode
from omiparity.adapters.r.wire import (
    CODE,
    FORMULA,
    SPARSE,
    RList,
    WithAttributes,
    as_r_matrix,
    axis_names,
    is_matrix,
    parts,
    text_attribute,
    with_axis_names,
)
from omiparity.adapters.r.worker import Wire

__all__ = [
    "RList",
    "WithAttributes",
    "as_r_matrix",
    "axis_names",
    "code_in",
    "decode",
    "encode",
    "is_matrix",
    "libraries_for",
    "packages_for",
    "with_axis_names",
]

_PACKAGE_OF_CLASS = {SPARSE: "Matrix", "integer64": "bit64"}


def code_in(wire: Wire) -> list[R | Formula]:
    """The R code and formulas anywhere in an encoded value."""
    marked = (part for part in parts(wire) if {CODE, FORMULA} & set(text_attribute(part, "class")))
    return list(map(decode, marked))


def libraries_for(wire: Wire) -> tuple[str, ...]:
    """The packages that are attached for a call with this encoded value among its arguments."""
    classes = [name for part in parts(wire) for name in text_attribute(part, "class")]
    for_data = [package for name, package in _PACKAGE_OF_CLASS.items() if name in classes]
    for_code = [name for code in code_in(wire) if isinstance(code, R) for name in code.library]
    return tuple(dict.fromkeys([*for_data, *for_code]))


def packages_for(value: Any) -> tuple[str, ...]:
    """The packages that an R must have to be given `value`."""
    wire = encode(value)
    named = [package for code in code_in(wire) for package in code.needs]
    return tuple(dict.fromkeys([*libraries_for(wire), *named]))
