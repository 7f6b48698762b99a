"""The life of one R worker process, seen from the caller."""

import os
import pickle
import select
import shutil
import signal
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from omiparity.adapters.r import worker
from omiparity.adapters.r.environments import Environment
from omiparity.adapters.r.worker import Wire
from omiparity.core.errors import RUnavailableError, TimeLimitError, WorkerError

_START_LIMIT = 120.0
_LAST_WORDS = 1500  # bytes of R's output to quote when it dies


class WorkerProcess:
    """A running worker. It leads its own process group, so that R's children die with it."""

    def __init__(self, environment: Environment) -> None:
        # A killed R cannot remove its temporary files, so it gets a folder that we remove.
        scratch = Path(tempfile.mkdtemp(prefix="omiparity-r-"))
        self._log = scratch / "output"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                environment.command(Path(worker.__file__)),
                env=environment.variables() | {"TMPDIR": str(scratch)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self.kill = weakref.finalize(self, _kill, self._process, scratch, os.getpid())
        try:
            self.exchange(None, _START_LIMIT)
        except WorkerError as error:
            raise RUnavailableError(f"R ({environment.name}) did not start. {error}") from None

    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: Wire | None, time_limit: float | None) -> Wire:
        """Send `request` and wait for the reply. The worker survives only a whole exchange."""
        to_r, from_r = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        try:
            if request is not None:
                self._log.write_bytes(b"")
                pickle.dump(request, to_r, protocol=5)
                to_r.flush()
            waiting = select.poll()
            waiting.register(from_r, select.POLLIN)
            waited = 0.0
            # In steps, since a child that R forked can hold the pipe open after R has died.
            while not waiting.poll(1000 * (step := min(0.5, time_limit or 0.5))):
                waited += step
                if not self.alive():
                    raise EOFError
                if time_limit is not None and waited >= time_limit:
                    raise TimeLimitError(f"R was stopped at its time limit of {time_limit:g} s.")
            return cast(Wire, pickle.load(from_r))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise WorkerError(self._post_mortem()) from None
        except BaseException:
            self.kill()
            raise

    def _post_mortem(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        said = self._log.read_bytes()[-_LAST_WORDS:].decode(errors="replace").strip()
        self.kill()
        status = self._process.returncode
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"quit (status {status})"
        return f"R {how}." + (f" It said:\n{said}" if said else "")


def _kill(process: "subprocess.Popen[bytes]", scratch: Path, owner: int) -> None:
    if os.getpid() != owner:
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with suppress(BrokenPipeError), process:
        pass  # closes the pipes and reaps the process
    shutil.rmtree(scratch, ignore_errors=True)
