"""Records the warnings of one thread, which ``warnings.catch_warnings`` alone cannot do."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

_messages: ContextVar[list[str] | None] = ContextVar("messages", default=None)


class _Redirection:
    """One change to the process's warning state, in force while any thread records."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._undo.enter_context(warnings.catch_warnings())
                warnings.showwarning = partial(_record_or_show, warnings.showwarning)
            warnings.simplefilter("always")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_redirection = _Redirection()


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings as text. Those of other threads are shown as usual."""
    messages: list[str] = []
    token = _messages.set(messages)
    try:
        with _redirection:
            yield messages
    finally:
        _messages.reset(token)


def _record_or_show(show: Callable[..., None], message: Warning | str, *details: Any) -> None:
    messages = _messages.get()
    if messages is None:
        show(message, *details)
    else:
        messages.append(str(message))
