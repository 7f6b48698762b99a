"""The choice of each view's kernel, in web-rMKL's terms."""

from collections.abc import Mapping
from typing import Any

from omiparity.adapters.methods._common.kernel_params import refuse_unused
from omiparity.adapters.spec import Param
from omiparity.core.errors import InputError

_USES = {
    "rbf": ("gamma",),
    "polynomial": ("gamma", "degree", "coef0"),
    "linear": (),
    "grid": ("gamma",),
}
KERNEL_PARAMS = (
    Param(
        "kernel",
        str,
        "rbf",
        "The kernel of each view of features. grid is five RBF kernels, from 10⁻⁶ to 10⁶ gamma.",
        choices=tuple(_USES),
    ),
    Param(
        "gamma",
        float,
        None,
        "rbf is exp(−gamma ‖x − z‖²), by default with 1/(2p²) for p features, or one over the "
        "median squared distance if that is lower. For polynomial, 1.",
        minimum=0,
    ),
    Param("degree", int, 3, "polynomial is (gamma ⟨x, z⟩ + coef0)^degree.", minimum=1),
    Param("coef0", float, 0.0, "The polynomial kernel's constant.", minimum=0),
)


def check_kernel_params(params: Mapping[str, Any], *, has_features: bool) -> None:
    """Refuse a choice among `KERNEL_PARAMS` that would have no effect."""
    refuse_unused(params, KERNEL_PARAMS, _USES, None if has_features else "The views are kernels")
    if params["gamma"] == 0:
        raise InputError("gamma must be above 0.")
