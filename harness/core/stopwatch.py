"""Times a call without the compilation that it sets off."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import TypeVar

_Result = TypeVar("_Result")


def timed(call: Callable[[], _Result]) -> tuple[_Result, float]:
    """The result, and its seconds. numba is consulted only if something has loaded it."""
    compiling: list[float] = []
    with ExitStack() as stack:
        if "numba" in sys.modules:
            from numba.core.event import install_timer

            stack.enter_context(install_timer("numba:compiler_lock", compiling.append))
        start = perf_counter()
        result = call()
        elapsed = perf_counter() - start
    return result, max(elapsed - sum(compiling), 0.0)
