import contextlib
import ctypes
import os
import platform
import subprocess
import sys
import time

import numpy as np
import psutil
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


def test_a_forked_child_does_not_answer_for_the_worker(process):
    def fork_and_exit():
        child = os.fork()
        if child == 0:
            sys.exit(0)
        os.waitpid(child, 0)
        return "parent"

    assert process.call(fork_and_exit) == "parent"
    assert process.call(abs, -2) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands a daemon to its ancestor")
@pytest.mark.parametrize("crash", [False, True])
def test_a_daemon_goes_with_the_worker(crash):
    def start_daemon():
        script = "sleep 300 >/dev/null & echo $!"
        return int(subprocess.check_output(script, shell=True, start_new_session=True))

    with IsolatedProcess() as process:
        daemon = process.call(start_daemon)
        assert psutil.pid_exists(daemon)
        if crash:
            with pytest.raises(WorkerError, match="status 3"):
                process.call(os._exit, 3)
    assert not psutil.pid_exists(daemon)


@pytest.mark.parametrize("how", ["killed", "all terminated"])
def test_a_busy_worker_and_its_files_go_when_the_caller_is_killed(tmp_path, how):
    code = """
import os, tempfile
from omiparity.isolation import IsolatedProcess
process = IsolatedProcess()
process.call(tempfile.mkstemp)
print(process.call(os.getpid), flush=True)
process.call(lambda: sum(range(10**11)))
"""
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-P", "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        assert list(tmp_path.iterdir())
        time.sleep(0.2)
        if how == "killed":
            caller.kill()
        else:  # as SLURM ends a job
            for one in (worker, worker.parent(), caller):
                with contextlib.suppress(psutil.NoSuchProcess):
                    one.terminate()

    def worker_runs():
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while worker_runs() or list(tmp_path.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_on_windows_the_error_names_wsl(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(OSError, match="Use WSL"):
        IsolatedProcess().call(abs, -1)
