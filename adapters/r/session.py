"""Calls into R. Each environment's worker is started once, and again only after it has died."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from threading import RLock
from typing import Any

from omiparity.adapters.names import parse_name
from omiparity.adapters.r import worker
from omiparity.adapters.r.environments import (
    Environment,
    candidate_environments,
    installed_environments,
)
from omiparity.core.errors import InputError, RError, RUnavailableError, WorkerError, listing
from omiparity.core.process import WorkerProcess

_DESCRIBE = Path(__file__).with_name("describe.R")


@dataclass(frozen=True, kw_only=True)
class Call:
    """A function call, with its arguments as values.

    Attributes
    ----------
    function : str
        ``package::name``, or a name that the last of the `scripts` defines.
    names : bool
        Whether the result's vectors and matrices keep their names, as pandas objects.
    keep_model : bool
        Whether the result's element ``model`` comes back serialised.
    """

    function: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    scripts: Sequence[Path] = ()
    packages: Sequence[str] = ()
    seed: int | None = None
    names: bool = True
    keep_model: bool = False


@dataclass(frozen=True)
class Answer:
    value: Any
    warnings: tuple[str, ...]
    seconds: float
    next_runif: float | None
    peak_bytes: int | None


@dataclass(frozen=True)
class Description:
    version: str
    home: str
    blas: str
    packages: Mapping[str, str]
    platform: str  # R.version$platform, such as aarch64-apple-darwin20


class Session:
    """One R. Safe to share among threads, whose calls take turns."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._worker: WorkerProcess | None = None
        self.turn = RLock()

    def call(self, call: Call, time_limit: float | None = None) -> Answer:
        """Run `call`. An R error raises ``RError``; a crash or a time-out, ``WorkerError``."""
        from omiparity.adapters.r.values import RList, decode, encode  # R may start before pandas

        if time_limit is not None and not time_limit > 0:
            raise InputError(f"time_limit must be a positive number of seconds, not {time_limit}.")
        arguments = RList(
            [*call.args, *call.kwargs.values()], [""] * len(call.args) + [*call.kwargs]
        )
        request = encode(
            {
                "name": call.function,
                "scripts": [str(script.absolute()) for script in call.scripts],
                "packages": list(call.packages),
                "seed": call.seed,
                "keep_model": call.keep_model,
                "arguments": arguments,
            }
        )
        with self.turn:
            wire, peak_bytes = self._ready().exchange(request, time_limit)
        del request  # a copy of the input
        reply = decode(wire, names=call.names)
        if "error" in reply:
            if reply["stage"] == "call":
                raise RError(reply["error"])
            raise InputError(f"R could not load {call.function}: {reply['error']}")
        warnings = reply["warnings"]
        warnings = (warnings,) if isinstance(warnings, str) else tuple(warnings)
        return Answer(
            reply["value"], warnings, reply["seconds"], reply.get("next_runif"), peak_bytes
        )

    def start(self) -> WorkerProcess:
        """Start R unless it runs, without waiting for it."""
        with self.turn:
            if self._worker is None or not self._worker.alive():
                command = self.environment.command(Path(worker.__file__))
                self._worker = WorkerProcess("R", command, self.environment.variables())
            return self._worker

    def _ready(self) -> WorkerProcess:
        process = self.start()
        try:
            process.wait_until_ready()
        except WorkerError as error:
            raise RUnavailableError(f"R ({self.environment.name}) did not start. {error}") from None
        return process

    @cached_property
    def description(self) -> Description:
        return Description(**self.call(Call(function="describe", scripts=[_DESCRIBE])).value)

    def used_files(self) -> list[str]:
        """The scripts that this worker has sourced, and where its packages are or could be."""
        return list(self.call(Call(function="used_files", scripts=[_DESCRIBE])).value)

    @property
    def running(self) -> bool:
        return self._worker is not None and self._worker.alive()

    def versions(self, packages: Sequence[str]) -> dict[str, str]:
        """The versions of R and of `packages`."""
        installed = self.description.packages
        return {"R": self.description.version} | {name: installed[name] for name in packages}

    def close(self) -> None:
        """Stop the worker, and forget which packages it had."""
        with self.turn:
            if self._worker is not None:
                self._worker.kill()
            vars(self).pop("description", None)


def session_for(packages: Sequence[str] = (), environment: str | None = None) -> Session:
    """The first R that has all of `packages`."""
    candidates = candidate_environments(environment)
    for candidate in candidates:
        session = session_of(candidate)
        if all(package in session.description.packages for package in packages):
            return session
    installed = session_of(candidates[0]).description.packages
    absent = [package for package in packages if package not in installed]
    remedy = "omiparity r install " + " ".join(f"--package {package}" for package in absent)
    if candidates[0].prefix is None:
        remedy = "; ".join(f'install.packages("{package}")' for package in absent)
    raise RUnavailableError(f"R lacks the package {listing(absent)}. Run `{remedy}`.")


def start_r(*, every: bool = False) -> None:
    """Let the preferred R, or `every` one, start while the caller imports and reads."""
    with suppress(InputError, RUnavailableError, OSError):  # the first call reports these
        for environment in candidate_environments()[: None if every else 1]:
            session_of(environment).start()


def start_r_for(methods: Iterable[object]) -> None:
    """As :func:`start_r`, if one of `methods` is the name of something that runs in R."""
    names = (name for text in methods if isinstance(text, str) for name in parse_name(text))
    if any(name.suggests_r for name in names):
        start_r()


def running_sessions() -> list[Session]:
    return [session for session in map(session_of, installed_environments()) if session.running]


def session_of(environment: Environment) -> Session:
    return _session(environment, os.getpid())


@cache
def _session(environment: Environment, process: int) -> Session:
    # Keyed by process: a forked child must not talk to its parent's worker.
    return Session(environment)
