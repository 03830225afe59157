"""How many threads this process may really use."""

import os
import sys
import threading

from .cgroups import core_limits

# Set through threadpoolctl. As in OpenMP, a limit replaces `OMP_NUM_THREADS`. Each thread keeps its
# own, or one that lifts its limit would put back another's, which may be over by then.
_limits: dict[threading.Thread, int] = {}
_openmp_limit: int | None = None


def usable_threads() -> int:
    """The least of the cores in the affinity mask, the user's limit and the cgroup quotas."""
    return min([_cores_up_to(_limit_in_force() or _openmp_limit), *core_limits()])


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
