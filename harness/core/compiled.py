"""Functions that numba compiles, and the threads that run them.

They release the GIL and run on plain threads. Unlike numba's ``parallel=True``, that compiles
quickly, and is safe after a fork and from the caller's own threads.

Without numba, as in the light install, they stay plain Python. That is quick enough for R's random
stream and for checking small inputs; the ports say that they are unavailable.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import current_thread
from typing import Any, TypeVar, cast

try:
    import numba

    from omiparity.core.compile_cache import with_disk_cache
except ImportError:  # absent, or built for another numpy
    COMPILES = False
else:
    COMPILES = not numba.config.DISABLE_JIT

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_HELPER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
_THREAD_NAME = "omiparity-compiled"
# Below this many arithmetic operations, waking a thread costs more than it saves.
_WORTH_A_THREAD = 1e6


def _jit(function: _Function, **options: Any) -> _Function:
    if not COMPILES:
        return function
    # Division by zero gives inf or NaN, as in R.
    return cast(_Function, numba.njit(error_model="numpy", **options)(function))


def _cached(function: _Function, **options: Any) -> _Function:
    if not COMPILES:
        return function
    return cast(_Function, with_disk_cache(function, partial(_jit, nogil=True, **options)))


def compiled(function: _Function) -> _Function:
    """Compile with IEEE arithmetic in the order written, and cache on disk."""
    return _cached(function)


def compiled_without_allocation(function: _Function) -> _Function:
    """As :func:`compiled`, for code that neither allocates nor returns an array.

    It counts no references, which otherwise costs two atomic operations for each slice and each
    array passed to a helper.
    """
    return _cached(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A helper that only compiled code calls. It neither allocates nor returns an array."""
    return _jit(function, **_HELPER)


def in_any_order(function: _Function) -> _Function:
    """As :func:`inlined`, for a sum whose order R leaves to BLAS, and which may be vectorised."""
    return _jit(function, fastmath={"reassoc"}, **_HELPER)


def spliced(function: _Function) -> _Function:
    """A copy of plain Python for compiled code to call, even with functions as arguments."""
    return _jit(function, inline="always")


def n_threads() -> int:
    """The cores open to this process, or ``NUMBA_NUM_THREADS``."""
    return int(numba.config.NUMBA_NUM_THREADS) if COMPILES else 1


def threaded_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], *, work: float = float("inf")
) -> list[_Result]:
    """Apply `function` to each item, on all cores if the `work` (in operations) is worth it."""
    items = list(items)
    nested = current_thread().name.startswith(_THREAD_NAME)
    if nested or work < _WORTH_A_THREAD or min(len(items), n_threads()) < 2:
        return [function(item) for item in items]
    return list(_pool(os.getpid(), n_threads()).map(function, items))


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(size, _THREAD_NAME)
