"""The process in which R runs. A stand-alone script: it needs only rpy2.

Requests arrive on standard input and answers leave on standard output, pickled. Both are R
objects written as ``(type, payload, attributes)`` in built-in types alone, with numbers as bytes.
"""

import os
import pickle
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

Wire = tuple[str, Any, dict[str, Any]]


class Converter:
    """Turns the wire form into R objects and back, without rpy2's lossy conversions."""

    def __init__(self, rinterface: Any) -> None:
        self.r = rinterface
        self.get_attributes = rinterface.baseenv["attributes"]
        self.set_attributes = rinterface.baseenv["attributes<-"]
        self.as_integers = rinterface.evalr(
            "function(bytes) readBin(c(bytes, raw(4)), 'integer', length(bytes) %/% 4 + 1)"
        )
        self.buffers: dict[str, tuple[Any, Any]] = {
            "double": (rinterface.FloatSexpVector, "d"),
            "integer": (rinterface.IntSexpVector, "i"),
            "logical": (rinterface.BoolSexpVector, "i"),
            "raw": (rinterface.ByteSexpVector, "B"),
        }

    def to_r(self, wire: Wire) -> Any:
        kind, payload, attributes = wire
        if kind == "NULL":
            return self.r.NULL
        if kind == "list":
            value = self.r.ListSexpVector([self.to_r(item) for item in payload])
        elif kind == "character":
            missing = self.r.NA_Character
            value = self.r.StrSexpVector([missing if text is None else text for text in payload])
        else:
            vector, code = self.buffers[kind]
            value = (
                vector.from_memoryview(memoryview(payload).cast(code)) if payload else vector([])
            )
        if not attributes:
            return value
        named = self.r.ListSexpVector([self.to_r(item) for item in attributes.values()])
        named.names = self.r.StrSexpVector(list(attributes))
        return self.set_attributes(value, named)

    def from_r(self, value: Any) -> Wire:
        if value.typeof == self.r.RTYPES.NILSXP:
            return "NULL", None, {}
        attributes = {}
        if len(value.list_attrs()):
            found = self.get_attributes(value)
            attributes = dict(zip(found.names, map(self.from_r, found), strict=True))
        if value.typeof == self.r.RTYPES.VECSXP:
            return "list", [self.from_r(item) for item in value], attributes
        if value.typeof == self.r.RTYPES.STRSXP:
            missing = self.r.NA_Character
            return "character", [None if text is missing else text for text in value], attributes
        if value.typeof == self.r.RTYPES.RAWSXP:
            # rpy2 offers no buffer for raw vectors, and reading them bytewise is slow.
            words = self.as_integers(value).memoryview().tobytes()
            return "raw", words[: len(value)], attributes
        for kind, (vector, _) in self.buffers.items():
            if isinstance(value, vector):
                return kind, value.memoryview().tobytes("A") if len(value) else b"", attributes
        return "NULL", None, {}


def serve(start: Callable[[], Callable[[Any], Any]]) -> None:
    """Answer requests with the function that `start` gives, until the caller is gone."""
    # Methods may read and print freely, so the protocol moves off their descriptors.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _die_with_caller(source, sink)
    answer = start()
    reply = None  # tells the caller that this process is up
    while True:
        pickle.dump(reply, sink, protocol=5)
        sink.flush()
        reply = answer(pickle.load(source))


def _die_with_caller(source: BinaryIO, sink: BinaryIO) -> None:
    # A thread could be starved by code that holds the GIL, and signals are swallowed by R.
    if os.fork() == 0:
        sink.close()
        hang_up = select.poll()
        hang_up.register(source, select.POLLHUP)
        hang_up.poll()
        os.killpg(0, signal.SIGKILL)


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


def start_r() -> Callable[[Wire], tuple[Wire, int | None]]:
    # Importing rpy2 runs an Rscript, which needs no package for what it is asked.
    variables = dict(os.environ)
    os.environ["R_DEFAULT_PACKAGES"] = "NULL"
    from rpy2 import rinterface
    from rpy2.rinterface_lib import callbacks, embedded

    del os.environ["R_DEFAULT_PACKAGES"]
    os.environ.update(variables)
    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = sys.stderr.write
    embedded.set_initoptions(["R", "--quiet", "--no-save", "--no-restore", *sys.argv[1:]])
    rinterface.initr(interactive=False)
    converter = Converter(rinterface)
    in_r = rinterface.evalr(Path(__file__).with_name("answer.R").read_text(encoding="utf-8"))

    def answer(wire: Wire) -> tuple[Wire, int | None]:
        request = converter.to_r(wire)
        del wire  # a copy of the input
        growth: list[int] = []
        with peak_memory(growth.append):
            reply = in_r(request)
        return converter.from_r(reply), max(growth, default=None)

    return answer


if __name__ == "__main__":
    serve(start_r)
