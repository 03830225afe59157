"""Limits set through threadpoolctl."""

import pytest
from checks import counts_threads, leaving_no_thread, native_threads, run_python
from hard_data import case

from kmeans_fast import fit
from kmeans_fast._runtime import threads as _threads
from kmeans_fast._runtime.threads import usable_threads

threadpoolctl = pytest.importorskip("threadpoolctl", minversion="3.2")


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_threads, "_quota_files", lambda _: [])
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
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with threadpoolctl.threadpool_limits(4, "openmp"):
        assert usable_threads() == 4
    assert usable_threads() == 2
    monkeypatch.delenv("OMP_NUM_THREADS")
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
        kmeans_fast._runtime.threads._quota_files = lambda _: []
        with threadpoolctl.threadpool_limits(3, "openmp"):
            kmeans_fast.show_config()
        print(type(threadpoolctl.__loader__).__name__)
        """
    )
    assert printed.splitlines()[-2:] == ["threads: 3", "SourceFileLoader"]


def test_importing_the_package_or_probing_for_threadpoolctl_does_not_load_it():
    printed = run_python(
        """
        import importlib.util, sys, kmeans_fast
        print(importlib.util.find_spec("threadpoolctl").name in sys.modules)
        import threadpoolctl
        print(len(threadpoolctl.ThreadpoolController().select(internal_api="kmeans_fast")))
        """
    )
    assert printed.split() == ["False", "1"]


def test_a_missing_threadpoolctl_is_still_an_import_error():
    printed = run_python(
        """
        import sys, kmeans_fast
        sys.path.clear()
        try:
            import threadpoolctl
        except ModuleNotFoundError as error:
            print(error.name)
        """
    )
    assert printed == "threadpoolctl"
