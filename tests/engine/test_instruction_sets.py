"""Which instruction set is chosen, how to force another, and what show_config tells."""

import importlib
import os
import platform
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from checks import INSTRUCTION_SETS, run_python

SHOW = "import kmeans_fast; kmeans_fast.show_config()"
ALL_SETS = ["avx512", "avx512-no-vnni", "avx-vnni", "avx2", "neon", "neon-no-sdot", "portable"]


def test_the_best_set_comes_first_and_portable_is_always_there():
    assert sorted(set(INSTRUCTION_SETS), key=ALL_SETS.index) == INSTRUCTION_SETS
    assert INSTRUCTION_SETS[0] in ("avx512", "avx-vnni", "avx2", "neon", "portable")
    assert INSTRUCTION_SETS[-1] == "portable"


def has_avx_vnni():
    """numpy does not ask. Under an emulator, Linux tells of the host's CPU."""
    is_native = "QEMU_CPU" not in os.environ
    return is_native and "avx_vnni" in Path("/proc/cpuinfo").read_text().split()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere numpy asks in other ways")
def test_the_sets_found_are_those_that_numpy_finds():
    core = "core" if np.__version__.startswith("1.") else "_core"
    has = importlib.import_module(f"numpy.{core}._multiarray_umath").__cpu_features__
    is_arm = platform.machine() == "aarch64"
    expected = {
        "avx512": has.get("AVX512_SKX"),
        "avx512-no-vnni": has.get("AVX512_SKX") and has.get("AVX512VNNI"),
        "avx-vnni": has_avx_vnni(),
        "avx2": has.get("AVX2"),
        "neon": is_arm,
        "neon-no-sdot": is_arm and has.get("ASIMDDP"),
        "portable": True,
    }
    assert [name for name in ALL_SETS if expected[name]] == INSTRUCTION_SETS


@pytest.mark.parametrize("name", ["", *INSTRUCTION_SETS])
def test_show_config_tells_the_forced_set_or_else_the_best(name):
    printed = run_python(SHOW, KMEANS_FAST_SIMD=name, OMP_NUM_THREADS="1")
    assert printed.splitlines() == [
        f"instruction set: {name or INSTRUCTION_SETS[0]} "
        f"(available: {', '.join(INSTRUCTION_SETS)})",
        "threads: 1",
    ]


@pytest.mark.parametrize("name", ["fastest", "avx2" if "neon" in INSTRUCTION_SETS else "neon"])
def test_a_set_that_cannot_run_here_is_an_error_that_lists_those_that_can(name):
    printed = run_python(
        """
        try:
            import kmeans_fast
        except ValueError as error:
            print(error)
        """,
        KMEANS_FAST_SIMD=name,
    )
    assert printed == (
        f"KMEANS_FAST_SIMD is {name!r}, which cannot run here; "
        f"this machine has: {', '.join(INSTRUCTION_SETS)}"
    )


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_importing_leaves_the_gil_off():
    assert run_python("import sys, kmeans_fast; print(sys._is_gil_enabled())") == "False"
