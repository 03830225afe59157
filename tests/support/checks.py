"""Comparisons bit for bit, and ways to run the same call under other conditions."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

import numpy as np
import pytest

from kmeans_fast import _engine

INSTRUCTION_SETS = list(_engine.instruction_sets())

measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or "san.so" in os.environ.get("LD_PRELOAD", ""),
    reason="needs Linux's accounts of memory, without a sanitizer's share in them",
)
counts_threads = pytest.mark.skipif(sys.platform != "linux", reason="lists threads through /proc")


def native_threads():
    """The ids of this process's threads, those that Python does not know of included."""
    return set(os.listdir("/proc/self/task"))


@contextmanager
def leaving_no_thread():
    before = native_threads()
    yield before
    # The kernel lists a joined thread for a moment longer.
    deadline = time.monotonic() + 5
    while native_threads() - before and time.monotonic() < deadline:
        time.sleep(0.001)
    assert not native_threads() - before


@contextmanager
def instruction_set(name):
    previous = _engine.instruction_set()
    _engine.use_instruction_set(name)
    try:
        yield
    finally:
        _engine.use_instruction_set(previous)


def on_every_instruction_set(function, *arguments, **options):
    """The name of each set that runs here, with the call's result under it."""
    results = []
    for name in INSTRUCTION_SETS:
        with instruction_set(name):
            results.append((name, function(*arguments, **options)))
    return results


def assert_same_bits(actual, expected, note=""):
    """Unlike ==, this tells -0.0 from 0.0."""
    __tracebackhide__ = True
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape, note
    differs = actual.view(np.uint64) != expected.view(np.uint64)
    assert not differs.any(), (
        f"{note}: {differs.sum()} of {differs.size} values differ, first at "
        f"{np.argwhere(differs)[0].tolist()}: {actual[differs][0]!r} != {expected[differs][0]!r}"
    )


def assert_same_fit(actual, expected, note="", labels=None):
    """Compare every field. `labels` replaces the expected ones where the rows differ."""
    __tracebackhide__ = True
    assert_same_bits(actual.centroids, expected.centroids, f"{note} centroids")
    assert_same_bits(actual.labels, expected.labels if labels is None else labels, f"{note} labels")
    for field in ("sizes", "inertia", "iterations", "converged", "moved"):
        assert_same_bits(getattr(actual, field), getattr(expected, field), f"{note} {field}")


def run_python(*parts, **environment):
    """Run the parts as one script in a new interpreter, and return what it printed."""
    finished = subprocess.run(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, parts))],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


# For run_python. The delay is in processor time, which a busy machine does not stretch.
INTERRUPT = """
    import signal, threading, time
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def seconds_to_stop(call, after):
        sent = []
        def press_ctrl_c():
            sent.append(time.process_time())
            signal.raise_signal(signal.SIGINT)
        timer = threading.Timer(after, press_ctrl_c)
        try:
            call(timer.start)
        except KeyboardInterrupt:
            stopped = time.process_time()
            timer.join()
            return stopped - sent[0]
        raise AssertionError("the call ended before Ctrl-C")
"""

# For run_python.
MEMORY = """
    def megabytes(field):
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024

    def extra_megabytes(call):
        before = megabytes("VmRSS")
        result = call()
        return megabytes("VmHWM") - before, result
"""
