"""R's Mersenne-Twister. Compiled ports draw from ``RStream.state`` with these functions."""

import numpy as np

from omiparity.core.arrays import Ints
from omiparity.core.compiled import compiled, inlined

_WORDS = 624  # the state is these words, then the position among them


@compiled
def seeded(seed: int) -> Ints:
    state = np.empty(_WORDS + 1, np.int64)
    for step in range(-51, _WORDS):
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        state[max(step, 0)] = seed
    state[_WORDS] = _WORDS
    return state


@compiled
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


@compiled
def distinct_below(state: Ints, n: int, size: int) -> Ints:
    """``sample.int(n, size) - 1``: the pool's last item fills each gap."""
    pool = np.arange(n)
    drawn = np.empty(size, np.int64)
    for step in range(size):
        place = index_below(state, n - step)
        drawn[step] = pool[place]
        pool[place] = pool[n - step - 1]
    return drawn


@compiled
def indices_below(state: Ints, n: int, size: int) -> Ints:
    drawn = np.empty(size, np.int64)
    for step in range(size):
        drawn[step] = index_below(state, n)
    return drawn
