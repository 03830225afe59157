"""k_means as a citizen of its process: threads, fork, Ctrl-C, memory and the environment."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import (
    INTERRUPT,
    MEMORY,
    assert_same_bits,
    counts_threads,
    leaving_no_thread,
    measures_memory,
    run_python,
)
from hard_data import BOUNDS, HAMERLY, PLAIN, case

from kmeans_fast import k_means

IMPORTS = """
    import numpy as np
    from kmeans_fast import k_means
    rng = np.random.default_rng(0)
"""


def test_calls_from_several_threads_at_once_do_not_disturb_each_other():
    problems = [case("blobs", shape) for shape in (PLAIN, HAMERLY, BOUNDS, (60_000, 6, 40))]
    expected = [k_means(*problem, 10) for problem in problems]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda problem: k_means(*problem, 10, threads=2), problems * 8))
    for result, wanted in zip(results, expected * 8, strict=True):
        assert_same_bits(result, wanted)


@counts_threads
def test_no_thread_outlives_a_call_even_while_its_error_is_held():
    points, start = case("noise", (500_000, 6, 40))
    with leaving_no_thread():
        k_means(points, start, 3, threads=4)
    points[-1, -1] = np.nan
    with leaving_no_thread(), pytest.raises(ValueError) as caught:
        k_means(points, start, 3, threads=4)
    assert caught.match("NaN")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_call_works_in_a_child_forked_after_a_call():
    printed = run_python(
        IMPORTS,
        """
        import os, signal
        points = rng.random((100_000, 6))
        expected = k_means(points, points[:40], 3, threads=4)
        child = os.fork()
        if child == 0:
            signal.alarm(200)  # A child that hangs must not outlive the test.
            same = np.array_equal(k_means(points, points[:40], 3, threads=4), expected)
            os._exit(0 if same else 1)
        print(os.waitpid(child, 0)[1])
        """,
    )
    assert printed == "0"


@pytest.mark.parametrize(
    ("rows", "columns", "count", "threads"),
    [(600_000, 16, 300_000, 1), (600_000, 16, 300_000, 2), (150_000, 64, 100_000, 2)],
)
def test_ctrl_c_ends_one_long_round_within_half_a_second(rows, columns, count, threads):
    printed = run_python(
        IMPORTS,
        INTERRUPT,
        f"""
        points = rng.integers(256, size=({rows}, {columns}), dtype=np.uint8)
        def call(start_timer):
            start_timer()
            k_means(points, points[:{count}], 1, threads={threads})
        print(seconds_to_stop(call, after=0.5))
        assert k_means([[0], [2]], [[5]], 1) == [[1.0]]
        """,
    )
    assert float(printed) / threads < 0.5


@measures_memory
def test_an_input_too_large_to_copy_is_a_memory_error():
    with pytest.raises(MemoryError):
        k_means(np.broadcast_to(1.0, (2**56, 2)), [[0, 0]], 1)


@measures_memory
@pytest.mark.parametrize(("rows", "columns", "count"), [(200_000, 8, 20), (20_000, 64, 200)])
def test_memory_that_runs_out_at_any_point_is_a_memory_error(rows, columns, count):
    printed = run_python(
        IMPORTS,
        MEMORY,
        f"""
        import resource
        points = rng.random(({rows}, {columns}))
        k_means(points[:99], points[:{count}], 1)
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        for failures in range(1000):
            limit = int((megabytes("VmSize") + 0.5 + failures * 0.75) * 2**20)
            resource.setrlimit(resource.RLIMIT_AS, (limit, unlimited[1]))
            try:
                result = k_means(points, points[:{count}], 2, threads=2)
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert np.array_equal(result, k_means(points, points[:{count}], 2))
        print(failures)
        """,
    )
    assert int(printed) > 0


@measures_memory
@pytest.mark.parametrize(("rows", "columns", "count"), [(2_000_000, 8, 16), (100_000, 64, 1500)])
def test_extra_memory_is_at_most_the_input_again_plus_64_megabytes(rows, columns, count):
    printed = run_python(
        IMPORTS,
        MEMORY,
        f"""
        points = rng.random(({rows}, {columns}))
        print(extra_megabytes(lambda: k_means(points, points[:{count}], 3, threads=2))[0])
        """,
    )
    assert float(printed) <= rows * columns * 8 / 2**20 + 64


@measures_memory
def test_a_thousand_threads_take_memory_only_for_those_that_can_run():
    printed = run_python(
        IMPORTS,
        MEMORY,
        """
        import os
        points = rng.random((10_000, 64))
        before = megabytes("VmPeak")
        k_means(points, points[:4000], 10, threads=1000)
        print((megabytes("VmPeak") - before) / max(os.cpu_count(), 8))
        """,
    )
    assert float(printed) < 120  # A thread's stack and its arena reserve 72 MB.


@measures_memory
def test_repeated_calls_and_errors_leak_no_memory():
    printed = run_python(
        IMPORTS,
        MEMORY,
        """
        problems = [rng.random(shape) for shape in [(31, 500), (5000, 4), (300, 64)]]
        problems += [problems[0].tolist(), np.vstack([problems[1], [[np.nan] * 4]])]
        def run(times):
            for points in problems * times:
                try:
                    k_means(points, points[:32], 2)
                except ValueError:
                    pass
            return megabytes("VmRSS")
        before = run(10)
        print(run(150) - before)
        """,
    )
    assert float(printed) < 3
