"""k_means returns the reference's bits, whatever the data, shape, CPU, threads or row order."""

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, on_every_instruction_set
from hard_data import KINDS, STARTS, STRATEGY_SHAPES, case, cases, small_lists
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_fast import k_means, reference

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_SHAPES)


def assert_exact(points, start, iterations, threads=(None,)):
    expected = oracle.k_means(points, start, iterations)
    shuffled = np.random.default_rng(1).permutation(points)
    for count in threads:
        for name, result in on_every_instruction_set(
            k_means, points, start, iterations, threads=count
        ):
            assert_same_bits(result, expected, f"{name}, threads={count}")
    assert_same_bits(
        k_means(shuffled, start, iterations, threads=threads[-1]), expected, "shuffled"
    )


def test_the_two_examples():
    points = [[1, 1], [1.5, 2], [8, 8], [9, 8.5]]
    assert k_means(points, [[0, 0], [10, 10]], 1) == [[1.25, 1.5], [8.5, 8.25]]
    assert k_means(points=[[0], [1], [10]], centroids=[[0], [100]], iterations=2) == [
        [11 / 3],
        [100.0],
    ]


@pytest.mark.parametrize("iterations", [0, 1])
@pytest.mark.parametrize("start_type", [list, np.array])
def test_the_type_of_points_alone_decides_the_type_of_the_result(start_type, iterations):
    start = start_type([[1, 2]])
    for points in ([[1, 2]], ((1, 2),), [np.array([1, 2])]):
        result = k_means(points, start, iterations)
        assert (type(result), type(result[0]), type(result[0][0])) == (list, list, float)
    for dtype in (np.float64, np.float32, np.uint8, np.int64):
        result = k_means(np.array([[1, 2]], dtype), start, iterations)
        assert (type(result), result.dtype, result.shape) == (np.ndarray, np.float64, (1, 2))


@pytest.mark.parametrize("iterations", [0, 1])
def test_the_result_shares_nothing_with_the_input(iterations):
    rows = [[1.0, 2.0]]
    k_means(rows, rows, iterations)[0][0] = 9.0
    assert rows == [[1.0, 2.0]]
    array = np.array(rows)
    k_means(array, array, iterations)[0, 0] = 9.0
    assert array.tolist() == rows


def test_zero_iterations_return_the_start():
    assert_same_bits(k_means([[5, 5]], [[-0.0, 0.1], [3, 4]], 0), [[-0.0, 0.1], [3, 4]])


@pytest.mark.parametrize("copies", [1, 100])
def test_a_tie_goes_to_the_lower_index(copies):
    assert k_means([[1]] * copies, [[2], [0]], 1) == [[1.0], [0.0]]
    assert k_means([[1]] * copies, [[0], [2]], 1) == [[1.0], [2.0]]


@pytest.mark.parametrize("copies", [1, 100])
def test_an_empty_cluster_stays_and_may_win_points_later(copies):
    points, start = [[0], [10]] * copies, [[1], [-2]]
    assert k_means(points, start, 1) == [[5.0], [-2.0]]
    assert k_means(points, start, 2) == [[10.0], [0.0]]


def test_there_may_be_more_centroids_than_points():
    assert k_means([[1]], [[9], [0], [4]], 3) == [[9.0], [1.0], [4.0]]


@pytest.mark.parametrize("copies", [1, 64])
@pytest.mark.parametrize(
    "column",
    [
        [-0.0],
        [-1.0, 1.0],
        [0.1, 0.1, 0.1],
        [1e150, 1e-300, -1e150],
        [1.0, 1.0 + 2**-52],
        [1.0 + 2**-52, 1.0 + 2**-51],
        [2.0, 2.0, 2**-51, 5e-324],
        [2.0, 2.0, 2**-51, -5e-324],
        [5e-324, 0.0],
        [1.5e-323, 0.0],
        [-5e-324, 0.0, 0.0],
        [2.0**-1022, 2.0**-1022, 5e-324],
    ],
    ids=str,
)
def test_the_mean_is_rounded_once_even_at_a_halfway_point(column, copies):
    points = [[value] for value in column] * copies
    assert_same_bits(k_means(points, [[1]], 1), reference.k_means(points, [[1]], 1))


@pytest.mark.parametrize("width", [3, 9, 210])
def test_distances_are_summed_in_column_order_without_fused_operations(width):
    # The centroids are permutations of one row: equally far from a point on the diagonal,
    # but for the rounding of each step.
    rng = np.random.default_rng(0)
    start = rng.permuted(np.tile(rng.random(width), (40, 1)), axis=1)
    points = np.tile(rng.random((200, 1)), width)
    assert len(set(oracle.assign(points, start)[0])) > 1
    assert_exact(points, start, 1)
    assert_exact(points[:20], start, 1)


@settings(max_examples=150)
@given(small_lists(), st.integers(0, 6))
def test_any_floats_give_the_bits_of_the_reference(lists, iterations):
    expected = reference.k_means(*lists, iterations)
    for name, result in on_every_instruction_set(k_means, *lists, iterations):
        assert_same_bits(result, expected, name)


def test_the_largest_typical_call_gives_the_bits_of_the_reference():
    points, start = (array.tolist() for array in case("blobs", (1000, 10, 20)))
    assert_same_bits(k_means(points, start, 8), reference.k_means(points, start, 8))


@every_strategy
@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_gives_exact_results(kind, strategy):
    assert_exact(*case(kind, STRATEGY_SHAPES[strategy]), 8)


@every_strategy
@pytest.mark.parametrize("start", STARTS[1:])
def test_hard_starts_give_exact_results(start, strategy):
    assert_exact(*case("blobs", STRATEGY_SHAPES[strategy], start), 10)


def around(*edges):
    return sorted({edge + step for edge in edges for step in (-1, 0, 1)})


@pytest.mark.parametrize(("columns", "count"), [(3, 5), (128, 64)])
def test_row_counts_around_every_tile_edge(columns, count):
    for rows in around(2, 16, 32, 48, 64, 128, 256):
        assert_exact(*case("blobs", (rows, columns, count)), 3)


@pytest.mark.parametrize("count", [3, 129])
def test_widths_around_every_tile_edge(count):
    for columns in around(2, 4, 8, 16, 32, 64, 96, 128):
        assert_exact(*case("blobs", (81, columns, count)), 3)


@pytest.mark.parametrize("columns", [2, 257])
def test_centroid_counts_around_every_tile_edge(columns):
    for count in around(2, 4, 8, 12, 16, 32, 48, 64, 256 if columns == 2 else 96):
        assert_exact(*case("blobs", (3 * count // 2 + 40, columns, count)), 2)


@settings(max_examples=100)
@given(cases(st.integers(1, 400), st.integers(1, 20), st.integers(1, 40)), st.integers(1, 12))
def test_any_narrow_shape_gives_exact_results(arguments, iterations):
    assert_exact(*case(*arguments), iterations)


@settings(max_examples=30)
@given(cases(st.integers(32, 150), st.integers(128, 170), st.integers(64, 80)), st.integers(1, 6))
def test_any_wide_shape_gives_exact_results(arguments, iterations):
    assert_exact(*case(*arguments), iterations)


@pytest.mark.parametrize("shape", [(2000, 1, 30), (200, 256, 32)])
def test_bounds_stay_true_over_a_long_run(shape):
    points, start = case("line", shape, "huddled")
    assert_exact(points, start, 60)


def test_very_wide_rows_at_full_scale_overflow_nothing():
    points = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), size=(48, 3000))
    points[0], points[1] = 0, 255
    assert_exact(points, points[:33], 2)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("blobs", (50_001, 4, 24)),
        ("lattice", (50_001, 4, 24)),
        ("outliers", (50_001, 4, 24)),
        ("sorted", (50_001, 4, 24)),
        ("uint8", (100_001, 3, 16)),
        ("float32", (1501, 129, 64)),
        ("cauchy", (1501, 129, 64)),
    ],
)
def test_large_work_gives_exact_results_on_any_number_of_threads(kind, shape):
    assert_exact(*case(kind, shape), 4, threads=(1, 2, 7))
