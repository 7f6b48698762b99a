"""R's default random stream: Mersenne-Twister, inversion for normals, rejection for samples.

Kernels draw from ``RStream.state`` with :func:`uniform`, :func:`index_below` and
:func:`distinct_below`.
"""

from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import inlined, kernel
from omiparity.core.errors import InputError
from omiparity.core.memory import require_values_fit

_WORDS = 624  # the state is these words, then the position among them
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
        self.state = _seeded(checked_seed(seed))

    def runif(self, n: int, min: float = 0.0, max: float = 1.0) -> Floats:
        """``runif(n, min, max)``. Equal bounds draw nothing."""
        if not -np.inf < min <= max < np.inf:
            raise InputError(f"runif needs finite min ≤ max, not {min} and {max}.")
        if min == max:
            return np.full(_length(n, "n"), float(min))
        return min + (max - min) * _uniforms(self.state, _length(n, "n"))

    def rnorm(self, n: int, mean: float = 0.0, sd: float = 1.0) -> Floats:
        """``rnorm(n, mean, sd)``. A zero `sd` draws nothing."""
        if not (np.isfinite(mean) and 0 <= sd < np.inf):
            raise InputError(f"rnorm needs a finite mean and sd ≥ 0, not {mean} and {sd}.")
        if sd == 0:
            return np.full(_length(n, "n"), float(mean))
        coarse, fine = _uniforms(self.state, 2 * _length(n, "n")).reshape(-1, 2).T
        quantiles = (np.floor(_NORMAL_STEPS * coarse) + fine) / _NORMAL_STEPS
        # The standard library uses Wichura's AS 241, as qnorm does; SciPy's differs in last bits.
        return mean + sd * np.fromiter(map(NormalDist().inv_cdf, quantiles.tolist()), np.float64)

    def sample(self, x: Any, size: int | None = None, replace: bool = False) -> NDArray[Any]:
        """``sample(x, size, replace)``: from 1…`x` for a number, or else from the items of `x`."""
        if np.ndim(x) > 0:
            items = np.asarray(x)
            return np.asarray(items[self.sample(len(items), size, replace) - 1])
        n = _count(x, "x")
        size = _length(n if size is None else size, "size")
        if n > _LARGEST_POPULATION or (size > n and (n == 0 or not replace)):
            raise InputError(f"Cannot take a sample of {size} from {n} items.")
        if replace:
            return _indices_below(self.state, n, size) + 1
        if n > _HASHED_POPULATION and size <= n / 2:
            drawn: dict[int, None] = {}
            while len(drawn) < size:
                drawn |= dict.fromkeys(_indices_below(self.state, n, size - len(drawn)).tolist())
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


@kernel
def _seeded(seed: int) -> Ints:
    state = np.empty(_WORDS + 1, np.int64)
    for step in range(-51, _WORDS):
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        state[max(step, 0)] = seed
    state[_WORDS] = _WORDS
    return state


@kernel
def _twist(state: Ints) -> None:
    for word in range(_WORDS):
        mixed = (state[word] & 0x80000000) | (state[(word + 1) % _WORDS] & 0x7FFFFFFF)
        state[word] = state[(word + 397) % _WORDS] ^ (mixed >> 1) ^ ((mixed & 1) * 0x9908B0DF)
    state[_WORDS] = 0


@inlined
def uniform(state: Ints) -> float:
    """R's ``unif_rand``: one draw from the open interval (0, 1)."""
    if state[_WORDS] == _WORDS:
        _twist(state)
    word = state[state[_WORDS]]
    state[_WORDS] += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    word ^= word >> 18
    return float(word) * 2.3283064365386963e-10 if word else 0.5 * 2.328306437080797e-10


@inlined
def index_below(state: Ints, n: int) -> int:
    """R's ``R_unif_index``: one of 0…n−1, from 16-bit pieces, redrawn while too large."""
    bits = int(np.ceil(np.log2(n)))
    while True:
        value = 0
        for _ in range(bits // 16 + 1):
            value = (value << 16) | int(uniform(state) * 65536)
        value &= (1 << bits) - 1
        if value < n:
            return value


@kernel
def distinct_below(state: Ints, n: int, size: int) -> Ints:
    """``sample.int(n, size) - 1``: the pool's last item fills each gap."""
    pool = np.arange(n)
    drawn = np.empty(size, np.int64)
    for step in range(size):
        place = index_below(state, n - step)
        drawn[step] = pool[place]
        pool[place] = pool[n - step - 1]
    return drawn


@kernel
def _uniforms(state: Ints, n: int) -> Floats:
    drawn = np.empty(n)
    for step in range(n):
        drawn[step] = uniform(state)
    return drawn


@kernel
def _indices_below(state: Ints, n: int, size: int) -> Ints:
    drawn = np.empty(size, np.int64)
    for step in range(size):
        drawn[step] = index_below(state, n)
    return drawn
