"""The kernels of web-rMKL: building them from features, and repairing given ones."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh, lapack

from omiparity.adapters.numerics.blas import of_products
from omiparity.adapters.numerics.kernel_functions import (
    KernelOn,
    require_finite_kernel,
    to_squared_distances,
)
from omiparity.core.arrays import Floats

GRID = (1e-6, 1e-3, 1.0, 1e3, 1e6)
_ROUNDING = 1e-12


def squared_distances(x: Floats) -> Floats:
    """The n × n squared Euclidean distances, from inner products around the mean."""
    with np.errstate(all="ignore"):
        squares = of_products(x - x.mean(axis=0), to_squared_distances)
    require_finite_kernel(squares)
    return squares


def kernels_of(
    x: Floats, *, kernel: str, gamma: float | None, degree: int, coef0: float, shifted: bool = False
) -> Iterator[tuple[str, Floats]]:
    """Each kernel of the rows of `x`, with its name.

    A `shifted` RBF kernel is lower by 1. Centring removes the difference, and a wide kernel then
    keeps the digits that tell its entries apart.
    """
    if kernel in ("linear", "polynomial"):
        function = "vanilladot" if kernel == "linear" else "polydot"
        matrix = KernelOn(
            x, kernel=function, degree=degree, scale=gamma or 1, offset=coef0
        ).matrix()
        require_finite_kernel(matrix)
        yield kernel, matrix
        return
    squares, gamma = squared_distances(x), gamma or 0.5 / x.shape[1] ** 2
    for factor in GRID if kernel == "grid" else (1.0,):
        # exp is slow where it underflows.
        exponents = np.maximum(squares * -(gamma * factor), -300.0)
        name = f"rbf{factor:.0e}".replace("+", "") if kernel == "grid" else "rbf"
        yield name, (np.expm1 if shifted else np.exp)(exponents, out=exponents)


def semidefinite(kernel: Floats) -> tuple[Floats, float]:
    """A symmetric, positive semidefinite copy, and what was added to its diagonal to make it so."""
    n = len(kernel)
    repaired = kernel / 2 + kernel.T / 2
    slack = _ROUNDING * n * float(np.abs(repaired).max())
    trial = repaired.copy()
    trial.flat[:: n + 1] += slack
    if lapack.dpotrf(trial.T, lower=1, clean=0, overwrite_a=1)[1] == 0:
        return repaired, 0.0
    lowest = float(eigh(repaired, eigvals_only=True, subset_by_index=(0, 0))[0])
    added = -lowest if lowest < -slack else 0.0
    repaired.flat[:: n + 1] += added
    return repaired, added


def repair_note(name: str, added: float) -> str:
    return f"{name} is not positive semidefinite, so {added:.3g} was added to its diagonal."
