"""Limits set through threadpoolctl."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from checks import counts_threads, leaving_no_thread, native_threads, run_python
from hard_data import case

from kmeans_fast import fit
from kmeans_fast._runtime import threads as _threads
from kmeans_fast._runtime.threads import usable_threads

threadpoolctl = pytest.importorskip("threadpoolctl", minversion="3.2")


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(_threads, "_openmp_limit", None)
    monkeypatch.setattr(_threads, "core_limits", list)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 8)


def test_the_engine_is_listed_once_with_its_threads(eight_cores):
    pools = threadpoolctl.threadpool_info()
    assert [pool["num_threads"] for pool in pools if pool["internal_api"] == "kmeans_fast"] == [8]


@pytest.mark.parametrize(
    ("limits", "user_api", "expected"),
    [(1, None, 1), (3, "openmp", 3), ({"openmp": 2}, None, 2), (1, "blas", 8), (9, "openmp", 8)],
)
def test_a_limit_holds_within_its_block(eight_cores, limits, user_api, expected):
    with threadpoolctl.threadpool_limits(limits, user_api):
        assert usable_threads() == expected
    assert usable_threads() == 8


def test_limits_nest(eight_cores):
    with threadpoolctl.threadpool_limits(4, "openmp"):
        with threadpoolctl.threadpool_limits(2, "openmp"):
            assert usable_threads() == 2
        assert usable_threads() == 4


def test_a_limit_replaces_omp_num_threads_and_leaves_nothing_behind(eight_cores, monkeypatch):
    monkeypatch.setattr(_threads, "_openmp_limit", 2)
    with threadpoolctl.threadpool_limits(4, "openmp"):
        assert usable_threads() == 4
    assert usable_threads() == 2
    assert not _threads._limits


@pytest.mark.parametrize("counts", [(1, 1), (2, 3), (3, 2)])
@pytest.mark.parametrize("first_out", [0, 1])
def test_limits_that_overlap_in_two_threads_leave_nothing_behind(eight_cores, counts, first_out):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        threads = (one, other)
        limits = [
            thread.submit(threadpoolctl.threadpool_limits, count, "openmp").result()
            for thread, count in zip(threads, counts, strict=True)
        ]
        assert tuple(thread.submit(usable_threads).result() for thread in threads) == counts
        assert usable_threads() == min(counts)
        for index, left in ((first_out, counts[1 - first_out]), (1 - first_out, 8)):
            threads[index].submit(limits[index].restore_original_limits).result()
            assert usable_threads() == left
        assert [thread.submit(usable_threads).result() for thread in threads] == [8, 8]


def test_a_limit_ends_with_the_thread_that_set_it(eight_cores):
    with ThreadPoolExecutor(1) as thread:
        thread.submit(threadpoolctl.threadpool_limits, 1, "openmp").result()
        assert usable_threads() == 1
    assert usable_threads() == 8


@counts_threads
@pytest.mark.parametrize(("limit", "threads", "started"), [(1, None, 0), (3, None, 2), (1, 2, 1)])
def test_a_fit_starts_the_threads_allowed(eight_cores, limit, threads, started):
    points, start = case("noise", (300_000, 6, 40))
    seen = set()
    with threadpoolctl.threadpool_limits(limit, "openmp"), leaving_no_thread() as before:
        fit(
            points,
            start,
            max_iterations=3,
            threads=threads,
            progress=lambda *_: seen.update(native_threads()),
        )
    assert len(seen - before) == started


@pytest.mark.parametrize("order", ["kmeans_fast, threadpoolctl", "threadpoolctl, kmeans_fast"])
def test_the_order_of_imports_does_not_matter(order):
    printed = run_python(
        f"""
        import os
        os.cpu_count, os.sched_getaffinity = lambda: 8, lambda _: range(8)
        import {order}
        kmeans_fast._runtime.threads.core_limits = list
        with threadpoolctl.threadpool_limits(3, "openmp"):
            kmeans_fast.show_config()
        """
    )
    assert printed.splitlines()[-1] == "threads: 3"


@pytest.mark.parametrize("stand_in", ["None", "types.ModuleType('threadpoolctl')"])
def test_without_a_recent_threadpoolctl_the_package_imports_and_adds_no_hook(stand_in):
    printed = run_python(
        f"""
        import sys, types, numpy
        sys.modules["threadpoolctl"] = {stand_in}
        before = list(sys.meta_path)
        import kmeans_fast
        print(sys.meta_path == before)
        """
    )
    assert printed == "True"
