"""The syntax of a method's name. It imports nothing, so that R can start before the rest."""

import re
from enum import Enum, auto
from typing import NamedTuple

# The first step ends in ":name", so a plus sign in a folder's name divides nothing.
_STEPS = re.compile(r"(.+?:[\w.-]+)\s*\+\s*(.+)")
_R_FUNCTION = re.compile(r"([A-Za-z][A-Za-z0-9.]*)::([\w.]+)")


class Form(Enum):
    R_PACKAGE = auto()  # package::function
    R_FILE = auto()  # file.R:function
    PYTHON_FILE = auto()  # file.py:function
    PREFIXED = auto()  # engine:method or module:function


class Name(NamedTuple):
    """One step's name. `prefix` is the package, file, module or engine."""

    text: str
    form: Form
    prefix: str
    function: str

    @property
    def suggests_r(self) -> bool:
        """Whether to start R early. Only the method can say whether it runs there."""
        return self.form in (Form.R_PACKAGE, Form.R_FILE) or self.prefix == "r"


def parse_name(text: str) -> tuple[Name, ...]:
    """The one method that `text` names, or the two steps of a chain."""
    if steps := _STEPS.fullmatch(text):
        return parse_name(steps[1]) + parse_name(steps[2])
    if match := _R_FUNCTION.fullmatch(text):
        return (Name(text, Form.R_PACKAGE, match[1], match[2]),)
    prefix, _, function = text.rpartition(":")
    form = Form.PREFIXED
    if prefix.lower().endswith(".r"):
        form = Form.R_FILE
    elif prefix.endswith(".py"):
        form = Form.PYTHON_FILE
    return (Name(text, form, prefix, function),)
