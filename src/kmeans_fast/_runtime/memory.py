"""Whether memory could hold something, which is asked before the work that would fill it."""

import os
import sys

import numpy as np

from .cgroups import memory_limits

# Any machine has this much, so smaller needs are spared the look.
_TRIFLE = 1 << 26


def could_hold(size: int) -> bool:
    """Unix grants more than it has, and ends the process when that is used."""
    if size < _TRIFLE:
        return True
    if sys.platform != "win32":
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size > min([machine, *memory_limits()]):
            return False
    try:
        np.empty(size, np.uint8)  # Its pages are never touched.
    except (MemoryError, ValueError):
        return False
    return True
