"""Means that are hard to round, and sums that fill their digits."""

from fractions import Fraction

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from rounds import new_sums

from kmeans_fast import _engine


def mean_of(points, weights):
    mean = np.zeros((1, points.shape[1]))
    with _engine.ThreadPool(1) as pool:
        sums = new_sums(points, weights, 1, pool)
        _engine.tally(sums, points, weights, np.zeros(len(points), np.int32), pool)
        _engine.update(sums, mean, False, pool)
    return mean[0]


def assert_exact_mean(points, weights=None):
    points = np.ascontiguousarray(points, np.float64)
    weights = None if weights is None else np.array(weights, np.float64)
    shares = [Fraction(1)] * len(points) if weights is None else list(map(Fraction, weights))
    expected = [
        float(sum(map(Fraction.__mul__, shares, map(Fraction, column))) / sum(shares))
        for column in points.T.tolist()
    ]
    assert_same_bits(mean_of(points, weights), expected)


def neighbours(rng):
    """Two doubles whose mean is a midpoint."""
    low = rng.uniform(1, 2)
    return low, np.nextafter(low, 2)


@pytest.mark.parametrize("scale", [1, 2.0**-650, 2.0**-850])
def test_a_speck_decides_a_mean_at_a_midpoint(scale):
    rng = np.random.default_rng(0)
    for exponent in [*range(-125, -95), -200, -400]:
        for sign in (-1, 1):
            column = [*(3 * [*neighbours(rng)]), sign * 2.0**exponent, 0]
            assert_exact_mean(np.c_[column] * scale, [1, 1, 1, 1, 1, 1, 3, 3])


def means_after_moving(points, earlier, labels, weights=None):
    means = np.zeros((labels.max() + 1, points.shape[1]))
    with _engine.ThreadPool(2) as pool:
        sums = new_sums(points, weights, len(means), pool)
        _engine.tally(sums, points, weights, earlier, pool)
        _engine.tally(sums, points, weights, labels, pool, earlier)
        _engine.update(sums, means, False, pool)
    return means


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [*range(1, 10), 15, 23])
def test_a_tiny_column_in_any_place_or_none_keeps_all_its_digits(width, dtype):
    rng = np.random.default_rng(0)
    earlier, labels = rng.permutation(12).astype(np.int32) % 3, np.arange(12, dtype=np.int32) // 4
    for column in range(width + 1):
        points = rng.normal(size=(12, width))
        points[4:8, column : column + 1] *= 1e-30  # The clusters on both sides have no such digits.
        points = points.astype(dtype)
        expected = [
            [float(sum(map(Fraction, values)) / 4) for values in cluster.T.tolist()]
            for cluster in np.split(points, 3)
        ]
        for _, means in on_every_instruction_set(means_after_moving, points, earlier, labels):
            assert_same_bits(means, expected)


def test_the_last_bit_of_a_sum_of_two_doubles_decides_a_mean_at_a_midpoint():
    rng = np.random.default_rng(0)
    for _ in range(400):
        weight = int(rng.integers(3, 100))
        last_bit = np.ldexp(rng.choice([-1, 1]), weight.bit_length() - rng.integers(104, 109))
        column = [*neighbours(rng), last_bit, 0]
        assert_exact_mean(np.c_[column], [weight, weight, 1, 2 * weight - 1])


def test_a_mean_at_a_midpoint_goes_to_even_under_fractional_weights():
    rng = np.random.default_rng(0)
    for _ in range(200):
        weights = np.ldexp(rng.uniform(1, 2, 3), rng.integers(-30, 30, 3))
        assert_exact_mean(np.c_[np.repeat(neighbours(rng), 3)], np.tile(weights, 2))


@pytest.mark.parametrize("count", [1, 3, 7, 4095, 8191])
def test_the_largest_values_fill_their_digits_without_overflow(count):
    # A second column stretches the span of exponents, and so the digits, through every width.
    for exponent in range(0, 110, 1 if count < 10 else 11):
        row = [np.nextafter(2, 0), -np.nextafter(2, 0), np.nextafter(2.0**-exponent, 1)]
        assert_exact_mean([row], [count])
        assert_exact_mean([row, np.divide(row, 3)], [count << 20, 1])


@pytest.mark.parametrize("weight", [None, np.nextafter(1, 0)])
def test_many_rows_fill_their_digits_without_overflow(weight):
    row = [np.nextafter(2, 0), -np.nextafter(2, 0), 1e-40]
    points = np.tile(row, (2**16 - 1, 1))
    weights = None if weight is None else np.full(len(points), weight)
    assert_same_bits(mean_of(points, weights), row)


@pytest.mark.parametrize("weighted", [False, True])
def test_any_labels_give_exact_means_also_after_rows_move(weighted):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(700, 3)), rng.random(700) if weighted else None
    earlier, labels = rng.integers(4, size=(2, 700), dtype=np.int32)
    earlier[::7] = labels[::14] = -1
    for cluster, mean in enumerate(means_after_moving(points, earlier, labels, weights)):
        own = labels == cluster
        assert_same_bits(mean, mean_of(points[own], weights[own] if weighted else None))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_threads_that_share_a_large_table_lose_no_move(is_weighted):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(20_000, 256)), rng.random(20_000) if is_weighted else None
    # Few of the clusters are used, so that the threads meet.
    before, after = rng.integers(3, size=(2, len(points)), dtype=np.int32)
    found = []
    for threads in (1, 4):
        means = np.zeros((2048, 256))
        with _engine.ThreadPool(threads) as pool:
            sums = new_sums(points, weights, len(means), pool)
            _engine.tally(sums, points, weights, before, pool)
            _engine.tally(sums, points, weights, after, pool, before)
            _engine.update(sums, means, False, pool)
        found.append([*means[:3].ravel(), *sums.sizes(), sums.take_moved()])
    assert_same_bits(found[1], found[0])
