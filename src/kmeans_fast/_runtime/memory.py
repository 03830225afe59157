"""Whether memory could hold something, which is asked before the work that would fill it."""

import os
import sys
from pathlib import Path

import numpy as np

from .threads import read_setting

# Any machine has this much, so smaller needs are spared the look.
_TRIFLE = 1 << 26
# A container's limit, under the two versions of control groups.
_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def could_hold(size: int) -> bool:
    """Unix grants more than it has, and ends the process when that is used."""
    if size < _TRIFLE:
        return True
    if sys.platform != "win32":
        texts = (read_setting(Path(name)).strip() for name in _GROUP_LIMITS)
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size > min([machine, *(int(text) for text in texts if text.isdecimal())]):
            return False
    try:
        np.empty(size, np.uint8)  # Its pages are never touched.
    except (MemoryError, ValueError):
        return False
    return True
