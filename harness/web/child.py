"""The command line, in a process that ends with the server that started it."""

import os
import sys
from contextlib import suppress
from threading import Thread

import psutil


def kill_tree(pid: int) -> None:
    """Workers lead process groups of their own, so each is killed by itself."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the server's end closes, however it died
    kill_tree(os.getpid())


if __name__ == "__main__":
    from omiparity.cli import main

    Thread(target=_end_with_server, daemon=True).start()
    main(prog_name="omiparity")
