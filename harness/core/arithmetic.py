"""How a platform rounds. R's last bits, and so its ties, differ between platforms.

Outside x86, compilers turn ``a * b + c`` into one instruction that rounds once. R's sums are in C's
``long double``, which has 64 bits of precision on x86, 113 on ARM Linux and 53 on Apple Silicon.
"""

import platform

import numpy as np

_X86 = ("x86", "amd64", "i386", "i686")


def fuses(machine: str) -> bool:
    """Whether R fuses multiply-adds on a `machine` such as ``arm64``, or R's ``aarch64-…``."""
    return not machine.lower().startswith(_X86)


FUSES = fuses(platform.machine())
LONG_DOUBLE_BITS = int(np.finfo(np.longdouble).nmant) + 1
