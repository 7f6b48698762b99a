"""The choice of a kernel function, in kernlab's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from omiparity.adapters.numerics.kernel_functions import KernelOn
from omiparity.adapters.problem import Problem
from omiparity.adapters.spec import Param
from omiparity.core.degenerate import degeneracy_of_rows, refuse_degenerate
from omiparity.core.errors import InputError
from omiparity.core.precomputed import Kernel

KERNEL_PARAMETERS = {
    "rbfdot": ("sigma",),
    "laplacedot": ("sigma",),
    "polydot": ("degree", "scale", "offset"),
    "tanhdot": ("scale", "offset"),
    "vanilladot": (),
}


def kernel_params(sigma: float | None, sigma_doc: str = "") -> tuple[Param, ...]:
    """kernlab's ``kernel`` and its flattened ``kpar``, with a method's own default `sigma`."""
    kernels = tuple(KERNEL_PARAMETERS)
    sigma_doc = f"Inverse width: rbfdot is exp(−sigma ‖x − z‖²). {sigma_doc}".strip()
    return (
        Param("kernel", str, "rbfdot", "Kernel function. vanilladot is linear.", choices=kernels),
        Param("sigma", float, sigma, sigma_doc, minimum=0),
        Param("degree", int, 1, "polydot is (scale ⟨x, z⟩ + offset)^degree.", minimum=1),
        Param("scale", float, 1.0, "Factor on the inner product in polydot and tanhdot."),
        Param("offset", float, 1.0, "Added to the inner product in polydot and tanhdot."),
    )


def check_kernel(problem: Problem, params: Mapping[str, Any], declared: tuple[Param, ...]) -> None:
    """Refuse a choice among the `declared` kernel parameters that would have no effect.

    Also refuse one that makes the kernel degenerate. An estimated sigma fits the data.
    """
    precomputed = "The input is a kernel" if isinstance(problem.x, Kernel) else None
    refuse_unused(params, declared, KERNEL_PARAMETERS, precomputed)
    used = {name: params[name] for name in KERNEL_PARAMETERS[params["kernel"]]}
    if not precomputed and None not in used.values():
        with np.errstate(all="ignore"):
            function = KernelOn(problem.numbers, kernel=params["kernel"], **used)
        found = degeneracy_of_rows(function.rows, function.diagonal())
        refuse_degenerate(found, f"The {function.kernel} kernel", next(iter(used), "the kernel"))


def refuse_unused(
    params: Mapping[str, Any],
    declared: tuple[Param, ...],
    uses: Mapping[str, tuple[str, ...]],
    precomputed: str | None,
) -> None:
    """Allow only what the chosen kernel `uses`, or nothing if a clause says it is `precomputed`."""
    for param in declared:
        if params.get(param.name, param.default) == param.default:
            continue
        if precomputed:
            raise InputError(f"{precomputed} already, so {param.name} cannot apply.")
        if param.name not in ("kernel", *uses[params["kernel"]]):
            raise InputError(f"kernel={params['kernel']!r} has no parameter {param.name!r}.")
