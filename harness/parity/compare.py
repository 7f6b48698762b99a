"""``op.compare``: two fits, field by field."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from omiparity.adapters.lookup import as_method, named_steps
from omiparity.adapters.spec import Spec
from omiparity.adapters.users.method import UserMethod
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.parity.case import OWN
from omiparity.parity.comparison import Comparison, compare_fits
from omiparity.parity.passing import assess
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules


def compare(
    a: Fit,
    b: Fit,
    /,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    fields: Mapping[str, Any] | None = None,
    names: Mapping[str, str] | None = None,
    shapes: Mapping[str, str] | None = None,
) -> Comparison:
    """Compare two fits of the same input, element by element.

    The reference is the ``r:`` fit, or else `b`. The options are those of :func:`check_port`,
    which also measures R's rounding; here that is only estimated.

    Examples
    --------
    >>> import numpy as np
    >>> str(compare(Fit(labels=np.array([2, 2, 1])), Fit(labels=np.array([1, 1, 2]))).verdict)
    'equivalent'
    """
    if not (isinstance(a, Fit) and isinstance(b, Fit)):
        raise InputError("compare takes two fits. To check a function, use check_port.")
    if "R" in a.versions and "R" not in b.versions:
        a, b = b, a
    spec = _declared(b.method or a.method)
    rules = Rules.of(spec, tolerance) if spec else Rules(tolerance)
    rules = replace(rules, port_is_declared=_declared(a.method) is not None, case=OWN)
    rules = rules.declaring(shapes, names, fields)
    assessed = assess({OWN: compare_fits(a, b, rules)}, rules)
    comparison = assessed.cases[OWN].with_note("\n".join(assessed.problems))
    return (
        comparison
        if assessed.passed or not comparison.passed
        else replace(comparison, verdict=Verdict.DIFFERENT)
    )


def _declared(name: str) -> Spec | None:
    """The declaration of the method of that name, found without running a user's code."""
    try:
        if any(isinstance(step, UserMethod) for step in named_steps(name)):
            return None
    except InputError:
        return None
    return as_method(name).spec
