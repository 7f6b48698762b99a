"""Functions that numba compiles, and the threads that run them.

They release the GIL and run on plain threads. Unlike numba's ``parallel=True``, that compiles
quickly, and is safe after a fork and from the caller's own threads.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import current_thread
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_IEEE = {"error_model": "numpy"}  # division by zero gives inf or NaN, as in R
_HELPER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
_THREAD_NAME = "omiparity-compiled"
# Below this many arithmetic operations, waking a thread costs more than it saves.
_WORTH_A_THREAD = 1e6


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without the compiler, whose import takes longer than most fits."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _cached(function: _Function, **options: Any) -> _Function:
    dispatcher = numba.njit(nogil=True, **options, **_IEEE)(function)
    dispatcher._cache = _QuickCache(function)
    return cast(_Function, dispatcher)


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
    return cast(_Function, numba.njit(**_HELPER, **_IEEE)(function))


def in_any_order(function: _Function) -> _Function:
    """As :func:`inlined`, for a sum whose order R leaves to BLAS, and which may be vectorised."""
    return cast(_Function, numba.njit(fastmath={"reassoc"}, **_HELPER, **_IEEE)(function))


def spliced(function: _Function) -> _Function:
    """A copy of plain Python for compiled code to call, even with functions as arguments."""
    return cast(_Function, numba.njit(inline="always", **_IEEE)(function))


def n_threads() -> int:
    """The cores open to this process, or ``NUMBA_NUM_THREADS``."""
    return int(numba.config.NUMBA_NUM_THREADS)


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
