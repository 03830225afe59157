"""Ways in which other k-means libraries have failed their users.

Those that concern the process (fork, Ctrl-C) are in test_k_means_process.py.
"""

import numpy as np
import oracle
import pytest
from checks import (
    MEMORY,
    assert_same_bits,
    measures_memory,
    on_every_instruction_set,
    run_python,
)
from hard_data import STRATEGY_SHAPES, case

from kmeans_fast import k_means

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_SHAPES)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_exact(points, start, iterations):
    expected = oracle.k_means(points, start, iterations)
    for name, result in on_every_instruction_set(k_means, points, start, iterations):
        assert_same_bits(result, expected, name)


def test_float32_gps_fixes_metres_apart_are_told_apart(rng):
    points = ([48.1, 11.5] + rng.normal(size=(3000, 2)) * 5e-5).astype(np.float32)
    assert_exact(points, points[:8], 15)


def test_timestamps_milliseconds_apart_are_told_apart(rng):
    points = 1.7e9 + rng.integers(500, size=(3000, 1)) * 1e-3
    assert_exact(points, points[:8], 15)


def test_tight_groups_far_on_both_sides_of_the_origin_are_told_apart(rng):
    centres = np.array([[side + 3 * step, side] for side in (2e4, -2e4) for step in range(4)])
    points = (np.tile(centres, (400, 1)) + rng.normal(size=(3200, 2)) * 0.5).astype(np.float32)
    assert_exact(points, points[:8], 10)


def test_a_remote_group_does_not_end_the_run_early():
    points, start = case("blobs", (2000, 2, 6))
    points[:50] += 1e7
    start[0] = points[0]
    expected = oracle.fit(points, start)
    assert expected.converged
    assert expected.iterations > 10
    assert_same_bits(k_means(points, start, 300), expected.centroids)


@every_strategy
@pytest.mark.parametrize(("scale", "message"), [(1e200, "above 1e150"), (1e-200, "below 1e-150")])
def test_magnitudes_whose_squares_overflow_or_vanish_are_refused(strategy, scale, message):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    with pytest.raises(ValueError, match=message):
        k_means(points * scale, start * scale, 1)


@every_strategy
@pytest.mark.parametrize("scale", [1e140, 1e-140])
def test_magnitudes_just_inside_the_range_work(strategy, scale):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    assert_exact(points * scale, start * scale, 4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_the_mean_of_many_identical_rows_is_that_row(dtype):
    row = np.array([0.1, 60000, -1 / 3], dtype)
    assert_same_bits(k_means(np.tile(row, (100_000, 1)), [[0, 0, 0]], 1), [row])


def test_differences_of_uint8_pixels_do_not_wrap_around(rng):
    pixels = rng.integers(256, size=(5000, 3), dtype=np.uint8)
    assert_exact(pixels, pixels[:16], 5)


@every_strategy
@pytest.mark.parametrize("constant", [0.0, 0.1, -1e140])
def test_a_constant_column_has_no_effect(strategy, constant):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    result = k_means(*(np.insert(rows, 1, constant, axis=1) for rows in (points, start)), 6)
    assert_same_bits(result, np.insert(k_means(points, start, 6), 1, constant, axis=1))


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(bytearray(1) + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "clean": np.copy,
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided rows": lambda array: np.repeat(array, 2, axis=0)[::2],
    "strided columns": lambda array: np.repeat(array, 3, axis=1)[:, ::3],
    "negative strides": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "other byte order": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["offset", "float32", "uint8"])
def test_any_layout_gives_the_result_of_a_clean_array_and_stays_untouched(layout, kind):
    for shape in STRATEGY_SHAPES.values():
        points, start = case(kind, shape)
        odd_points, odd_start = LAYOUTS[layout](points), LAYOUTS[layout](start)
        before = odd_points.tobytes(), odd_start.tobytes()
        result = k_means(odd_points, odd_start, 4)
        assert_same_bits(result, k_means(points.astype(np.float64), start, 4))
        assert (odd_points.tobytes(), odd_start.tobytes()) == before


def test_more_than_two_to_the_31_pairs_work():
    points = np.arange(66_000.0)[:, None]
    assert_same_bits(k_means(points, points[::2] + 0.25, 1), points[::2] + 0.5)


def test_more_than_65536_centroids_work():
    start = np.arange(70_000.0)[:, None]
    expected = start.copy()
    expected[::997] += 0.25
    assert_same_bits(k_means(expected[::997], start, 2), expected)


@measures_memory
def test_more_than_two_to_the_31_pairs_take_a_few_megabytes():
    printed = run_python(
        MEMORY,
        """
        import numpy as np
        from kmeans_fast import k_means
        points = np.arange(66_000.0)[:, None]
        print(extra_megabytes(lambda: k_means(points, points[::2] + 0.25, 1, threads=2))[0])
        """,
    )
    assert float(printed) < 20


def test_one_thread_and_eight_give_the_same_bits():
    points, start = case("cauchy", (200_000, 5, 30))
    assert_same_bits(k_means(points, start, 10, threads=8), k_means(points, start, 10, threads=1))


def test_every_point_counts_however_many_there_are_for_each_centroid():
    points = np.zeros((2**20, 1))
    points[777_777] = 1.0
    assert_same_bits(k_means(points, [[5]], 1), [[2.0**-20]])
