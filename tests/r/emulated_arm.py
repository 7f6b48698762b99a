"""Installs conda-forge's R for ARM Linux on an x86-64 machine, to run under qemu.

    apt-get install qemu-user-static libc6-arm64-cross
    export OMIPARITY_HOME=~/arm
    python -m tests.r.emulated_arm
    python -m pytest -p tests.r.emulated_arm tests/adapters/test_hclust.py

As a pytest plugin, it compiles the ports with ARM's rounding too, to run at this machine's speed.
numpy's own ``longdouble`` stays this machine's.
"""

import os
import shlex
from functools import partial
from unittest.mock import patch

import rattler

from omiparity.adapters.r.environments import DEFAULT_VERSION, home, private_prefix
from omiparity.adapters.r.install import Installer, Options
from omiparity.core import arithmetic

PLATFORM = "linux-aarch64"
ELF, AARCH64 = b"\x7fELF", b"\xb7\x00"


def pytest_addoption():
    """The first hook of all, which runs before any port is imported."""
    arithmetic.FUSES, arithmetic.LONG_DOUBLE_BITS = True, 113
    os.environ["NUMBA_CACHE_DIR"] = str(home() / "compiled")


def install():
    solve = partial(rattler.solve, platforms=[PLATFORM, "noarch"])
    link = partial(rattler.install, platform=rattler.Subdir(PLATFORM))
    with patch.object(rattler, "solve", solve), patch.object(rattler, "install", link):
        return Installer(DEFAULT_VERSION, Options(say=print)).install()


def is_arm_program(path):
    if path.is_symlink() or not path.is_file() or ".so" in path.suffixes:
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header[:4] == ELF and header[18:] == AARCH64


def wrap(program):
    """Put a script in the program's place, since the kernel cannot start it."""
    real = program.rename(program.with_name(f"{program.name}.arm"))
    emulator = 'qemu-aarch64-static -L /usr/aarch64-linux-gnu -0 "$0"'
    program.write_text(f'#!/bin/sh\nexec {emulator} {shlex.quote(str(real))} "$@"\n')
    program.chmod(0o755)


if __name__ == "__main__":
    if not os.environ.get("OMIPARITY_HOME"):
        raise SystemExit("Set OMIPARITY_HOME to a new folder.")
    if install():
        prefix = private_prefix(DEFAULT_VERSION)
        for folder in ("bin", "lib/R/bin", "libexec", "aarch64-conda-linux-gnu/bin"):
            for program in list(filter(is_arm_program, (prefix / folder).rglob("*"))):
                wrap(program)
