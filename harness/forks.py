"""A fresh process for each check, forked from one that has done the imports and nothing else."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module, invalidate_caches
from tempfile import TemporaryFile
from typing import IO, Any, NoReturn

from omiparity import isolation
from omiparity.adapters.users.in_python import is_installed
from omiparity.core.errors import WorkerError
from omiparity.core.process import WorkerProcess
from omiparity.core.worker_loop import TAKE_OVER, serve

_FORK, _END = "fork", "end"
_END_LIMIT = 10.0  # seconds
# Importing these starts nothing that a fork would break. Others are imported by each fork.
_SAFE_TO_FORK = {
    "formulaic",
    "lifelines",
    "numpy",
    "pandas",
    "patsy",
    "scipy",
    "sklearn",
    "statsmodels",
}

_idle: dict[object, WorkerProcess] = {}


class ForkedProcess(isolation.IsolatedProcess):
    """As ``IsolatedProcess``, but the next one starts in milliseconds and sees nothing of this one.

    That needs Linux. On macOS, system libraries do not survive a fork.
    """

    worker_module = __name__

    def __init__(self, *modules: str) -> None:
        super().__init__()
        self._modules = modules
        self._forked: WorkerProcess | None = None
        variables = {name: one for name, one in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        self._key = os.getpid(), modules, frozenset(variables.items())

    def start(self, *modules: str) -> WorkerProcess:
        self._worker = self._worker or _idle.pop(self._key, None)
        return super().start(*self._modules, *modules)

    def _ready(self) -> WorkerProcess:
        worker = self.start()
        if worker is not self._forked and sys.platform == "linux":
            worker.exchange(_FORK)
            self._forked = worker
        return worker

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is None:
            return
        with suppress(WorkerError):
            if worker is self._forked and worker.alive():
                worker.exchange(_END, _END_LIMIT)
        self._forked = None
        _idle.clear()  # which kills it: one is kept, whatever its environment
        if worker.alive() and sys.platform == "linux":
            _idle[self._key] = worker
        else:
            worker.kill()


@dataclass
class _Parent:
    """Answers in the worker. While a fork lives, it has the pipes, and its parent only waits."""

    answer: Callable[[Any], Any]
    wanted: list[str] = field(default_factory=list)
    inherited: set[str] = field(default_factory=set)
    report: IO[str] = field(default_factory=partial(TemporaryFile, "w+"))

    def __call__(self, request: Any) -> Any:
        if request == _FORK:
            return self._fork()
        return self._end() if request == _END else self.answer(request)

    def _fork(self) -> object:
        for module in self.wanted:
            with suppress(Exception):  # the fork that needs it reports that
                import_module(module)
        self.inherited = set(sys.modules)
        self.report.seek(0)
        self.report.truncate()
        child = os.fork()
        if child == 0:
            invalidate_caches()
            return TAKE_OVER
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        self.report.seek(0)
        self.wanted = self.report.read().split()
        if not self.wanted:  # the fork was not asked to end
            _die_alike(status)
        return None

    def _end(self) -> NoReturn:
        """Tell the parent what to import for the next fork, and leave no child behind."""
        import psutil

        for child in psutil.Process().children(recursive=True) if _has_children() else ():
            with suppress(psutil.Error):
                child.kill()
        wanted = [
            name
            for name, module in list(sys.modules.items())
            if name not in self.inherited and name.partition(".")[0] in _SAFE_TO_FORK
            if is_installed(getattr(module, "__file__", None) or "")
        ]
        self.report.write(" ".join(["psutil", *wanted]))
        self.report.flush()
        os._exit(0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _die_alike(status: int) -> NoReturn:
    """The caller learns how the fork ended from how its parent ends."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    serve(lambda: _Parent(isolation.after_imports()))
