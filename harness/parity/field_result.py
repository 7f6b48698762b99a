"""How one field compares."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from omiparity.core.arrays import Bools, Floats
from omiparity.core.verdict import Verdict
from omiparity.parity.causes import NO_CAUSE, Cause


@dataclass(frozen=True)
class FieldResult:
    """How one field compares.

    Attributes
    ----------
    name : str
        The field's path.
    difference : float
        The largest relative error of an element, leaving aside those within rounding noise or
        `atol`. For a partition, a tree or text, the share of rows or merges that disagree.
        Infinite where shapes, names or missing values disagree.
    freedom : str
        The named invariance under which the field is equivalent.
    detail : str
        Where it differs most, and by how much.
    cause : Cause
        A usual kind of fault that would explain the difference. It is text, with a `kind`.
    tie : str
        The tie that lies at that place, if one does.
    index : int or None
        That place from 0: a flat index, a partition's row or a tree's merge.
    informative : bool
        Whether any value that is not missing was compared.
    other_shape : tuple of int or None
        The port's shape, if it is not the reference's.
    errors, beyond : ndarray or None
        Each element's absolute error, and whether that is beyond its tolerance.
    """

    name: str
    verdict: Verdict
    difference: float = 0.0
    freedom: str = ""
    detail: str = ""
    cause: Cause = NO_CAUSE
    tie: str = ""
    index: int | None = None
    informative: bool = True
    other_shape: tuple[int, ...] | None = None
    errors: Floats | None = field(default=None, repr=False, compare=False)
    beyond: Bools | None = field(default=None, repr=False, compare=False)

    def summary(self) -> dict[str, Any]:
        """All but the arrays."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.repr}


def differs(name: str, detail: str, difference: float = np.inf, **more: Any) -> FieldResult:
    return FieldResult(name, Verdict.DIFFERENT, difference, detail=detail, **more)
