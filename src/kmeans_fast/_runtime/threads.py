"""How many threads this process may really use."""

import os
import sys
import threading
from functools import cache
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")

# Set through threadpoolctl. As in OpenMP, a limit replaces `OMP_NUM_THREADS`. Each thread keeps its
# own, or one that lifts its limit would put back another's, which may be over by then.
_limits: dict[threading.Thread, int] = {}
_openmp_limit: int | None = None


def usable_threads() -> int:
    """The least of the cores in the affinity mask, the user's limit and the cgroup quotas."""
    quotas = map(_quota, _quota_files(_PROCESS)) if sys.platform == "linux" else ()
    return min([_cores_up_to(_limit_in_force() or _openmp_limit), *filter(None, quotas)])


def own_limit() -> int:
    """What this thread has set. threadpoolctl asks on every use, so this reads no file."""
    return _cores_up_to(_limits.get(threading.current_thread(), _openmp_limit))


def set_own_limit(count: int) -> None:
    for thread in _limits.copy():
        if not thread.is_alive():
            _limits.pop(thread, None)
    # threadpoolctl lifts a limit by setting the count that it saw before. That must not pin it.
    if count == _cores_up_to(_openmp_limit):
        _limits.pop(threading.current_thread(), None)
    else:
        _limits[threading.current_thread()] = max(count, 1)


def _limit_in_force() -> int | None:
    """A thread with no limit of its own, as in a pool, obeys the tightest of the others'."""
    limits = {thread: count for thread, count in _limits.copy().items() if thread.is_alive()}
    return limits.get(threading.current_thread(), min(limits.values())) if limits else None


def _cores_up_to(limit: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, limit or cores)


def _read_openmp_limit() -> None:
    """Once in each process, as OpenMP does.

    Later values are meant for children: Dask's LocalCluster leaves its workers' 1 in their parent.
    """
    global _openmp_limit
    # A list such as "4,2" has a count for each level of nesting; ours is the outermost.
    # The variable is not ours, so a value that OpenMP would ignore is no error here either.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    _openmp_limit = int(outermost) if outermost.isdecimal() else None


_read_openmp_limit()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_read_openmp_limit)


def read_setting(path: Path) -> str:
    """The file's text. A sandbox may hide these files, and a group may vanish: then no text."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


def _quota(files: tuple[Path, ...]) -> int | None:
    """A group's quota in cores, rounded up. No limit reads "max" (cgroup v2) or -1 (v1)."""
    match " ".join(map(read_setting, files)).split():
        case [quota, period] if quota.isdecimal():
            return -(-int(quota) // int(period))
    return None


@cache
def _quota_files(process: Path) -> list[tuple[Path, ...]]:
    """The files with quota and period, for the process's group and each visible one above it.

    Finding them is slow and done once. Their contents are read anew, as a container can be resized.
    """
    groups = {}
    for line in read_setting(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)

    found = []
    for line in read_setting(process / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind = filesystem.partition(" ")[0]
        if kind not in groups:
            continue
        root, mount_point = mount.split(" ")[3:5]
        names = ["cpu.max"] if kind == "cgroup2" else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        # A container often has only its own part of the hierarchy mounted.
        group = groups[kind]
        below = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for level in (below, *below.parents):
            files = tuple(Path(mount_point, level, name) for name in names)
            if os.path.exists(files[0]):
                found.append(files)
    return found
