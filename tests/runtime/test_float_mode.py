"""Another library may leave the thread flushing subnormals to zero, or rounding another way."""

import ctypes
import platform
import struct
from contextlib import contextmanager

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit
from hard_data import case

from kmeans_fast import choose_k, describe, fit, gaussian_classes, k_means, maximin, silhouette

# Where glibc's fenv_t holds the control register, and the bits of each mode in it.
REGISTERS = {
    "x86_64": (28, {"flush": 0x8040, "down": 0x2000, "up": 0x4000, "toward zero": 0x6000}),
    "aarch64": (0, {"flush": 1 << 24, "down": 2 << 22, "up": 1 << 22, "toward zero": 3 << 22}),
}
pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in REGISTERS,
    reason="sets the mode through glibc",
)
every_mode = pytest.mark.parametrize("mode", ["flush", "down", "up", "toward zero"])
SPECK, ONE = 5e-324, 1.0


def symptoms():
    """What arithmetic in this thread gives, where the modes differ."""
    return struct.pack("4d", SPECK * 3, ONE + 1e-30, ONE - 1e-30, -ONE + 1e-30)


@contextmanager
def in_mode(mode):
    library, before = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(64)
    library.fegetenv(before)
    offset, modes = REGISTERS[platform.machine()]
    changed, usual = ctypes.create_string_buffer(before.raw), symptoms()
    ctypes.c_uint32.from_buffer(changed, offset).value |= modes[mode]
    library.fesetenv(changed)
    try:
        entered = symptoms()
        assert entered != usual
        yield entered
        assert symptoms() == entered
    finally:
        library.fesetenv(before)


SUBNORMAL = np.float32([[1e6, 0.01], [1e6, 0.03], [0, 1e-40], [0, 0.02]])
TINY, TINY_START = case("vanishing_gaps", (300, 3, 5))
MANY, MANY_START = case("wide_float32", (40_000, 6, 20))
HUGE_INTEGERS = np.random.default_rng(0).integers(2**62, size=(50, 2))
WEIGHTS = np.random.default_rng(0).random(50)
CALLS = {
    "subnormal": lambda: k_means(SUBNORMAL, [[1e6, 0], [0, 0]], 1),
    "tiny gaps": lambda: k_means(TINY, TINY_START, 3),
    "threads": lambda: k_means(MANY, MANY_START, 3, threads=3),
    "conversion": lambda: k_means(HUGE_INTEGERS, HUGE_INTEGERS[:7].tolist(), 1),
    "fit": lambda: fit(HUGE_INTEGERS, 4, weights=WEIGHTS, metric="cosine").centroids,
    "inertia": lambda: fit(TINY, TINY_START).inertia,
    "predict": lambda: fit(TINY, TINY_START).predict(TINY),
    "choose_k": lambda: choose_k(HUGE_INTEGERS, range(2, 5)).scores,
    "silhouette": lambda: silhouette(HUGE_INTEGERS, np.arange(50) % 3).by_cluster,
    "describe": lambda: describe(HUGE_INTEGERS, np.arange(50) % 3, weights=WEIGHTS).contrasts,
    "maximin": lambda: maximin(HUGE_INTEGERS).thresholds,
    "gaussian_classes": lambda: gaussian_classes([[0, 1]], [[[2, 1], [1, 3]]], 9)[0],
}


@every_mode
@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_the_bits_of_the_default_mode_and_leaves_the_callers(name, mode):
    with in_mode(mode):
        result = CALLS[name]()
    assert_same_bits(result, CALLS[name]())


@every_mode
def test_a_callback_runs_in_the_callers_mode_and_an_error_leaves_it(mode):
    seen = set()
    with in_mode(mode) as callers:
        result = fit(TINY, TINY_START, progress=lambda *_: seen.add(symptoms()))
        with pytest.raises(ValueError, match="NaN"):
            fit([[np.nan]], 1)
    assert seen == {callers}
    assert_same_bits(result.centroids, fit(TINY, TINY_START).centroids)


@every_mode
def test_the_estimator_converts_its_input_in_the_default_mode(mode):
    pytest.importorskip("sklearn")
    from kmeans_fast.sklearn import KMeans

    def results():
        model = KMeans(4, init=HUGE_INTEGERS[:4], max_iter=1)
        model.fit(HUGE_INTEGERS, sample_weight=HUGE_INTEGERS[:, 0])
        score = model.score(HUGE_INTEGERS, sample_weight=HUGE_INTEGERS[:, 1])
        return np.r_[model.cluster_centers_.ravel(), model.transform(HUGE_INTEGERS).ravel(), score]

    with in_mode(mode):
        found = results()
    assert_same_bits(found, results())


@every_mode
def test_dask_tasks_give_the_bits_of_the_default_mode_in_a_workers_thread(mode):
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    weights = HUGE_INTEGERS[:, 0]

    def scheduler(graph, keys, **options):
        with in_mode(mode):
            return dask.get(graph, keys, **options)

    # More chunks than one task combines.
    points = da.from_array(HUGE_INTEGERS, (2, 1))
    with dask.config.set(scheduler=scheduler):
        found = fit(points, 4, weights=da.from_array(weights, 7), metric="cosine")
        assert_same_fit(found, fit(HUGE_INTEGERS, 4, weights=weights, metric="cosine"))
