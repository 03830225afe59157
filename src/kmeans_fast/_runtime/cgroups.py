"""The limits that Linux's control groups put on this process, as containers and schedulers do."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
# For each controller and each version's file system, the files that hold a group's limit.
_FILES = {
    "cpu": {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]},
    "memory": {"cgroup2": ["memory.max"], "cgroup": ["memory.limit_in_bytes"]},
}


def core_limits() -> list[int]:
    """The quotas in cores, rounded up."""
    return [-(-quota // period) for quota, period in _limits("cpu")]


def memory_limits() -> list[int]:
    """In bytes."""
    return [size for (size,) in _limits("memory")]


def _limits(controller: str) -> Iterator[list[int]]:
    """The numbers of each group that has a limit. One that has none reads "max" or -1.

    They are read anew each time, as a container can be resized.
    """
    for files in _limit_files(_PROCESS, controller) if sys.platform == "linux" else ():
        words = " ".join(map(_read, files)).split()
        if len(words) == (2 if controller == "cpu" else 1) and words[0].isdecimal():
            yield [*map(int, words)]


def _read(path: Path) -> str:
    """The file's text. A sandbox may hide these files, and a group may vanish: then no text."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


@cache
def _limit_files(process: Path, controller: str) -> list[list[Path]]:
    """For the process's group and each visible one above it. Finding them is slow, so done once."""
    groups = {}
    for line in _read(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)

    found = []
    for line in _read(process / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind = filesystem.partition(" ")[0]
        if kind not in groups:
            continue
        root, mount_point = mount.split(" ")[3:5]
        # A container often has only its own part of the hierarchy mounted.
        group = groups[kind]
        below = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for level in (below, *below.parents):
            files = [Path(mount_point, level, name) for name in _FILES[controller][kind]]
            if os.path.exists(files[0]):
                found.append(files)
    return found
