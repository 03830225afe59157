"""Inputs on which the ranking's bound is nearly tight. tools/check_margins.py removes margins."""

import numpy as np
import pytest
from checks import on_every_instruction_set
from hard_data import worst_rounded

from kmeans_fast._engine import PackedCentroids, ThreadPool, all_distances, rank_centroids

WIDTH = 4096
UP, DOWN = worst_rounded(WIDTH, 0.51), worst_rounded(WIDTH, 0.49)


def ranked(points, centroids, count):
    with ThreadPool(1) as pool:
        return rank_centroids(points, PackedCentroids(centroids, pool), count, pool)[0]


def assert_ranked(points, centroids):
    with ThreadPool(1) as pool:
        expected = np.argsort(all_distances(points, centroids, pool), axis=1, kind="stable")
    for count in (1, 2):
        for name, found in on_every_instruction_set(ranked, points, centroids, count):
            assert (found == expected[:, :count]).all(), name


def about_zero(centroids, reach):
    """With more centroids, each on an axis and this far out, that make zero the median."""
    return np.vstack([centroids, reach * np.eye(2 * len(centroids) + 1, centroids.shape[1])])


def test_ranking_allows_for_the_rounding_of_centroids():
    """Rounding lengthens the nearer one and shortens the other."""
    assert_ranked(np.zeros((1, WIDTH)), about_zero(np.array([DOWN * (1 + 1e-9), UP]), 1e5))


def test_ranking_allows_for_the_rounding_of_rows():
    """Rounding takes the row and the nearer centroid apart, and the row and the other together."""
    nearer = 1.05 * UP
    gap = np.sum((nearer - DOWN) ** 2) * (1 + 1e-6)
    share = min(np.roots([UP @ UP, -2 * UP @ DOWN, DOWN @ DOWN - gap]))
    assert_ranked(DOWN[None], about_zero(np.array([share * UP, nearer]), 1e5))


def test_ranking_allows_for_float32():
    """One column rounds without loss, and the scores are differences of far larger squares."""
    rng = np.random.default_rng(0)
    close = 1 + 3e-4 * rng.random((6, 1))
    assert_ranked(1 + 3e-4 * rng.random((500, 1)), np.vstack([close, np.zeros((7, 1))]))


def test_ranking_allows_for_the_finest_step():
    rng = np.random.default_rng(0)
    centroids = np.vstack([rng.normal(size=(20, 3)), [[1e24, 0, 0]]])
    assert_ranked(rng.normal(size=(500, 3)), centroids)


def test_ranking_allows_for_underflow_in_the_contract():
    rng = np.random.default_rng(0)
    assert_ranked(2e-162 * rng.normal(size=(500, 3)), 2e-162 * rng.normal(size=(20, 3)))


@pytest.mark.parametrize("length", [1e5, 1e7, 1e16, 1e20, 1e30])
def test_ranking_measures_remote_rows(length):
    rng = np.random.default_rng(0)
    assert_ranked(length * rng.normal(size=(200, 3)), rng.normal(size=(20, 3)))
