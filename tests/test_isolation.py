import ctypes
import os
import sys

import numpy as np
import pytest

from omiparity.core.errors import MemoryLimitError, TimeLimitError, WorkerError
from omiparity.isolation import IsolatedProcess


@pytest.fixture(scope="module")
def process():
    with IsolatedProcess({"MARK": "set"}) as started:
        yield started


def test_closures_run_elsewhere_and_errors_come_back(process):
    offset = 2
    assert process.call(lambda x: (x + offset, os.environ["MARK"]), 1) == (3, "set")
    assert process.call(os.getpid) != os.getpid()
    with pytest.raises(ZeroDivisionError):
        process.call(lambda: 1 / 0)


def test_an_error_that_cannot_be_pickled_is_still_a_value_error(process):
    class PickyError(ValueError):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def refuse():
        raise PickyError("this", "that")

    with pytest.raises(ValueError, match="PickyError: this and that"):
        process.call(refuse)


@pytest.mark.parametrize(
    ("function", "limits", "error", "message"),
    [
        (lambda: ctypes.string_at(0), {}, WorkerError, "crashed.*Segmentation"),
        (lambda: sys.exit(0), {}, WorkerError, "quit"),
        (lambda: sum(range(10**15)), {"time_limit": 0.2}, TimeLimitError, "time limit"),
        (
            lambda: (np.ones(40_000_000), sum(range(10**15))),
            {"memory_limit": 300_000_000},
            MemoryLimitError,
            "300 MB",
        ),
    ],
    ids=["crash", "exit", "time", "memory"],
)
def test_the_next_call_works_after(process, function, limits, error, message):
    with pytest.raises(error, match=message):
        process.call(function, **limits)
    assert process.call(abs, -1) == 1
