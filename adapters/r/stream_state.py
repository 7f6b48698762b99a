"""Lends a random stream to R, so that several steps draw from one stream whatever their engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from omiparity.adapters.r.session import Call, Session
from omiparity.core.stream import RStream

_SCRIPTS = (Path(__file__).with_suffix(".R"),)


@contextmanager
def lent_to(session: Session, stream: RStream, packages: Sequence[str]) -> Iterator[None]:
    """Calls without a seed draw from `stream`, which afterwards stands where they left it."""
    state = stream.state.astype(np.float64)
    with session.turn:  # another thread's call would draw from it too
        session.call(Call(function="set_stream", args=[state], scripts=_SCRIPTS, packages=packages))
        yield
        state = session.call(Call(function="get_stream", scripts=_SCRIPTS)).value
    stream.state[:] = state
