"""R's default random stream: Mersenne-Twister, inversion for normals, rejection for samples.

The compiled generator is imported on use, so that declaring a method does not load numba.
"""

from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError
from omiparity.core.memory import require_values_fit

_SEED_LIMIT = 2**31 - 1
_LARGEST_POPULATION = 4.5e15
_HASHED_POPULATION = 1e7  # above it, sample() redraws repeats instead of keeping a pool
_NORMAL_STEPS = 2.0**27


class RStream:
    """The numbers that R (3.6 or later) draws after ``set.seed(seed)``.

    Examples
    --------
    >>> RStream(2024).sample(10, 3)
    array([2, 5, 9])
    """

    def __init__(self, seed: int) -> None:
        from omiparity.core.mersenne import seeded

        self.state = seeded(checked_seed(seed))

    def runif(self, n: int, min: float = 0.0, max: float = 1.0) -> Floats:
        """``runif(n, min, max)``. Equal bounds draw nothing."""
        from omiparity.core.mersenne import uniforms

        if not -np.inf < min <= max < np.inf:
            raise InputError(f"runif needs finite min ≤ max, not {min} and {max}.")
        if min == max:
            return np.full(_length(n, "n"), float(min))
        return min + (max - min) * uniforms(self.state, _length(n, "n"))

    def rnorm(self, n: int, mean: float = 0.0, sd: float = 1.0) -> Floats:
        """``rnorm(n, mean, sd)``. A zero `sd` draws nothing."""
        if not (np.isfinite(mean) and 0 <= sd < np.inf):
            raise InputError(f"rnorm needs a finite mean and sd ≥ 0, not {mean} and {sd}.")
        if sd == 0:
            return np.full(_length(n, "n"), float(mean))
        coarse, fine = self.runif(2 * _length(n, "n")).reshape(-1, 2).T
        quantiles = (np.floor(_NORMAL_STEPS * coarse) + fine) / _NORMAL_STEPS
        # The standard library uses Wichura's AS 241, as qnorm does; SciPy's differs in last bits.
        return mean + sd * np.fromiter(map(NormalDist().inv_cdf, quantiles.tolist()), np.float64)

    def sample(self, x: Any, size: int | None = None, replace: bool = False) -> NDArray[Any]:
        """``sample(x, size, replace)``: from 1…`x` for a number, or else from the items of `x`."""
        from omiparity.core.mersenne import distinct_below, indices_below

        if np.ndim(x) > 0:
            items = np.asarray(x)
            return np.asarray(items[self.sample(len(items), size, replace) - 1])
        n = _count(x, "x")
        size = _length(n if size is None else size, "size")
        if n > _LARGEST_POPULATION or (size > n and (n == 0 or not replace)):
            raise InputError(f"Cannot take a sample of {size} from {n} items.")
        if replace:
            return indices_below(self.state, n, size) + 1
        if n > _HASHED_POPULATION and size <= n / 2:
            drawn: dict[int, None] = {}
            while len(drawn) < size:
                drawn |= dict.fromkeys(indices_below(self.state, n, size - len(drawn)).tolist())
            return np.fromiter(drawn, np.int64) + 1
        return distinct_below(self.state, n, size) + 1


def checked_seed(seed: Any) -> int:
    """Refuse what ``set.seed`` cannot take."""
    if isinstance(seed, bool) or not isinstance(seed, Integral) or abs(int(seed)) > _SEED_LIMIT:
        raise InputError(f"A seed is a whole number within ±{_SEED_LIMIT}, as in R, not {seed!r}.")
    return int(seed)


def _count(value: Any, name: str) -> int:
    if not isinstance(value, Integral | float) or not float(value).is_integer() or int(value) < 0:
        raise InputError(f"{name} must be a whole number ≥ 0, not {value!r}.")
    return int(value)


def _length(value: Any, name: str) -> int:
    require_values_fit(count := _count(value, name))
    return count
