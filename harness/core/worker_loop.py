"""The inside of every worker process: it answers pickled requests until its caller is gone.

This file needs only the standard library. R's worker, whose Python has no omiparity, loads it by
its path. :mod:`omiparity.core.process` is the caller's side.
"""

import os
import pickle
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

# Names the descriptor of a pipe that the caller holds open and never writes to.
CALLER_PIPE = "OMIPARITY_CALLER_PIPE"
# Names the worker's own temporary folder.
SCRATCH = "OMIPARITY_SCRATCH"


def serve(start: Callable[[], Callable[[Any], Any]]) -> None:
    """Answer requests from standard input with the function that `start` gives."""
    # Methods may read and print freely, so the protocol moves off their descriptors.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _start_watchdog(source, sink)
    worker = os.getpid()
    answer = start()
    reply = None  # tells the caller that this process is up
    while os.getpid() == worker:
        pickle.dump(reply, sink, protocol=5)
        sink.flush()
        reply = answer(pickle.load(source))
    # A method forked, and its child has come back here. Its reply would be taken for ours.
    os._exit(0)


def _start_watchdog(source: BinaryIO, sink: BinaryIO) -> None:
    """Fork a process that kills the worker and its children once the caller is gone.

    A thread could be starved by code that holds the GIL, and R swallows signals. The watchdog
    reads a pipe of its own, since macOS does not reliably report the hang-up of one that is in use.
    """
    caller_pipe, scratch = int(os.environ.pop(CALLER_PIPE)), os.environ.pop(SCRATCH)
    if os.fork() != 0:
        os.close(caller_pipe)
        return
    try:
        source.close()
        sink.close()
        os.read(caller_pipe, 1)
        group = os.getpgrp()
        os.setpgid(0, 0)  # to outlive the worker, and clean up after it
        os.killpg(group, signal.SIGKILL)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


@contextmanager
def peak_memory(report: Callable[[int], object]) -> Iterator[None]:
    """Report by how many bytes this process grew at most. Only Linux can tell."""
    reset, status = Path("/proc/self/clear_refs"), Path("/proc/self/status")

    def peak() -> int:
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])

    if not os.access(reset, os.W_OK):
        yield
        return
    reset.write_text("5")
    before = peak()
    yield
    report(max(peak() - before, 0))
