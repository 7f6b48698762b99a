"""The process in which R runs. A stand-alone script: it needs only rpy2.

Requests arrive on standard input and answers leave on standard output, pickled. Both are R
objects written as ``(type, payload, attributes)`` in built-in types alone, with numbers as bytes.
"""

import os
import pickle
import signal
import sys
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

Wire = tuple[str, Any, dict[str, Any]]


class Converter:
    """Turns the wire form into R objects and back, without rpy2's lossy conversions."""

    def __init__(self, rinterface: Any) -> None:
        self.r = rinterface
        self.get_attributes = rinterface.baseenv["attributes"]
        self.set_attributes = rinterface.baseenv["attributes<-"]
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
        for kind, (vector, _) in self.buffers.items():
            if isinstance(value, vector):
                return kind, value.memoryview().tobytes("A") if len(value) else b"", attributes
        return "NULL", None, {}


def read_requests(source: BinaryIO, requests: "SimpleQueue[Wire]") -> None:
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        # The caller is gone. R may be in a computation that no signal handler can interrupt.
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    # R and its packages may read and print freely, so the protocol moves off their descriptors.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[Wire] = SimpleQueue()
    Thread(target=read_requests, args=(source, requests), daemon=True).start()

    from rpy2 import rinterface
    from rpy2.rinterface_lib import callbacks, embedded

    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = sys.stderr.write
    embedded.set_initoptions(["R", "--quiet", "--no-save", "--no-restore", *sys.argv[1:]])
    rinterface.initr(interactive=False)
    converter = Converter(rinterface)
    answer = rinterface.evalr(Path(__file__).with_name("answer.R").read_text(encoding="utf-8"))

    reply: Wire = ("NULL", None, {})  # tells the caller that R is up
    while True:
        pickle.dump(reply, sink, protocol=5)
        sink.flush()
        reply = converter.from_r(answer(converter.to_r(requests.get())))


if __name__ == "__main__":
    main()
