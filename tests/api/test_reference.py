"""The pure version against answers worked out by hand, and the numpy oracle against it."""

import math

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, assert_same_fit
from hard_data import KINDS, WEIGHTS, case, small_lists
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_fast import reference

WORKED = [(0, 0), (3, 8), (2, 2), (1, 1), (5, 3), (4, 8), (6, 3), (5, 4), (6, 4), (7, 5)]


def test_the_two_examples():
    points = [[1, 1], [1.5, 2], [8, 8], [9, 8.5]]
    assert reference.k_means(points, [[0, 0], [10, 10]], 1) == [[1.25, 1.5], [8.5, 8.25]]
    assert reference.k_means([[0], [1], [10]], [[0], [100]], 2) == [[11 / 3], [100.0]]


def test_a_tie_goes_to_the_lower_index():
    assert reference.k_means([[1]], [[2], [0]], 1) == [[1.0], [0.0]]


def test_the_mean_is_exact():
    assert reference.k_means([[0.1]] * 3, [[0]], 1) == [[0.1]]
    assert reference.k_means([[1e100], [3], [-1e100]], [[0]], 1) == [[1.0]]


def test_a_mean_of_zero_is_positive_and_is_no_change():
    assert_same_bits(reference.k_means([[-0.0]], [[-0.0]], 5), [[0.0]])
    result = reference.fit([[-0.0]], [[-0.0]])
    assert_same_bits(result.centroids, [[0.0]])
    assert (result.iterations, result.converged) == (1, True)


def test_the_distance_is_rounded_after_each_column():
    small = [2.0**-27] * 8
    assert reference.distance([1.0, *small], [0.0] * 9) == 1.0
    assert reference.distance([*small, 1.0], [0.0] * 9) == 1.0 + 2.0**-51


def test_zero_iterations_copy_the_start():
    start = [[1.0, 2.0]]
    result = reference.k_means([[0, 0]], start, 0)
    assert result == start
    assert result[0] is not start[0]


def test_a_fixed_point_ends_the_run():
    assert reference.k_means([[0], [2]], [[5]], 10**30) == [[1.0]]


def test_fit_tells_the_whole_story():
    result = reference.fit([[0], [1], [10]], [[0], [1]])
    assert result == ([[0.5], [10.0]], [0, 0, 1], [2, 1], 0.5, 3, True, [3, 1, 0])
    assert {type(count) for count in result.sizes + result.moved} == {int}


def test_fit_relabels_after_a_cut_off():
    result = reference.fit([[0], [1], [10]], [[0], [1]], max_iterations=1)
    assert result == ([[0.0], [5.5]], [0, 0, 1], [2, 1], 21.25, 1, False, [3])


def test_weights_count_in_every_figure():
    result = reference.fit([[0], [1], [10]], [[0], [1]], weights=[1, 3, 0.5])
    assert result == ([[0.75], [10.0]], [0, 0, 1], [4.0, 0.5], 0.75, 3, True, [4.5, 3.0, 0.0])


def test_a_cluster_without_weight_leaves_its_centroid():
    result = reference.fit([[0], [9]], [[1], [10]], weights=[1, 0])
    assert (result.centroids, result.labels) == ([[0.0], [10.0]], [0, 1])


@pytest.mark.parametrize("scale", [1.0, 2.0**-1074, 2.0**1000])
def test_normalise_works_at_any_scale(scale):
    assert reference.normalise([3 * scale, -4 * scale]) == [0.6, -0.8]


def test_cosine_ignores_lengths_and_a_zero_mean_leaves_the_centroid():
    diagonal = reference.fit([[8, 0], [0, 0.5]], [[1, 0]], metric="cosine")
    assert diagonal.centroids == [[0.5 / math.sqrt(0.5)] * 2]
    assert reference.fit([[1, 0], [-2, 0]], [[3, 4]], metric="cosine").centroids == [[0.6, 0.8]]


def test_maximin_on_the_worked_example():
    result = reference.maximin(WORKED)
    assert (result.k, result.indices) == (3, [0, 5, 6])
    assert result.labels == [0, 1, 0, 0, 2, 1, 2, 2, 2, 2]
    assert result.farthest == pytest.approx([5.3852, 2.8284], abs=1e-4)
    assert result.thresholds == pytest.approx([4.4721, 3.5063], abs=1e-4)


def test_maximin_needs_a_strictly_greater_distance():
    assert reference.maximin([[0], [1], [2]]).k == 2
    assert reference.maximin([[0], [1], [2]], ratio=0.49).k == 3


def test_maximin_gives_one_cluster_for_identical_points():
    assert reference.maximin([[2, 3]] * 3) == (1, [0], [[2.0, 3.0]], [0, 0, 0], [], [])


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_maximin_stops_at_max_clusters(limit):
    result = reference.maximin(WORKED, ratio=0, max_clusters=limit)
    assert (result.k, len(result.farthest)) == (limit, limit - 1)


def test_maximin_does_not_depend_on_row_order():
    lattice = [[x, y] for x in range(5) for y in range(5)]
    forward, backward = (reference.maximin(rows, ratio=0.3) for rows in (lattice, lattice[::-1]))
    assert forward.centroids[:2] == [[0, 0], [4, 4]]
    assert (forward.centroids, forward.thresholds) == (backward.centroids, backward.thresholds)


@settings(max_examples=40)
@given(small_lists(most_rows=12), st.lists(WEIGHTS, min_size=12, max_size=12), st.integers(0, 4))
def test_the_oracle_has_the_bits_of_the_reference_on_any_floats(lists, weights, rounds):
    points, start = lists
    assert_same_bits(
        oracle.k_means(points, start, rounds), reference.k_means(points, start, rounds)
    )
    options = {"weights": weights[: len(points)], "max_iterations": rounds}
    assert_same_fit(oracle.fit(points, start, **options), reference.fit(points, start, **options))


@pytest.mark.parametrize("kind", KINDS)
def test_the_oracle_has_the_bits_of_the_reference_on_hard_data(kind):
    points, start = case(kind, (25, 9, 4))
    assert_same_fit(oracle.fit(points, start), reference.fit(points, start))
    assert_same_bits(oracle.k_means(points, start, 2), reference.k_means(points, start, 2))
    points = points[points.any(axis=1)]
    options = {"metric": "cosine", "weights": np.arange(len(points)) % 4 * 0.3}
    expected = reference.fit(points, points[:3], **options)
    assert_same_fit(oracle.fit(points, points[:3], **options), expected)
