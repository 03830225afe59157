"""Inputs on which a sparse bound is nearly tight. tools/check_margins.py removes the margins."""

import numpy as np
import pytest
from checks import on_every_instruction_set
from hard_data import worst_rounded

from kmeans_fast._engine import ThreadPool, all_distances
from kmeans_fast._sources import Opened

sparse = pytest.importorskip("scipy.sparse")


def labels_along(points, path):
    with Opened(sparse.csr_array(points), None, False, 1) as source:
        assert source.is_sparse
        run, sums = source.start(True), source.new_sums(len(path[0]))
        return [run.assign(centroids, sums) or run.labels() for centroids in path]


def assert_follows(points, *path, padding=4):
    """One shard meets the centroids of each step in turn. Columns of zeros make all sparse."""
    points, *path = (
        np.pad(np.array(rows, np.float64), ((0, 0), (0, padding * len(points[0]))))
        for rows in (points, *path)
    )
    with ThreadPool(1) as pool:
        expected = [all_distances(points, centroids, pool).argmin(axis=1) for centroids in path]
    for name, found in on_every_instruction_set(labels_along, points, path):
        assert np.array_equal(found, expected), name
    return [labels[0] for labels in expected]


def assert_near_tie_is_settled(row, nearer, hair):
    """Both centroids lie on the row's line, so that all three round alike, up to their signs."""
    centroids = np.outer([1 - (nearer - 1) * (1 + hair), nearer], row)
    assert assert_follows([row], centroids) == [1]


@pytest.mark.parametrize(("fraction", "nearer"), [(0.49, 3), (0.51, -1)])
def test_the_filter_allows_for_rounding(fraction, nearer):
    """The nearer centroid's product comes out too low, and the other's too high."""
    assert_near_tie_is_settled(worst_rounded(256, fraction), nearer, 1e-9)


def test_the_filter_allows_for_the_product_of_two_roundings():
    widths = np.arange(100_000, 140_000)
    width = widths[((32766 / np.sqrt(widths) - 0.5) % 1).argmin()]
    assert_near_tie_is_settled(np.ones(width), -1, 1e-8)


def test_the_filter_allows_for_float32_squares():
    """The rows are so short that their products only just show beside the centroids' squares."""
    rng = np.random.default_rng(0)
    centroids = rng.normal(size=(12, 3))
    centroids *= (1.1 + 1e-7 * rng.random((12, 1))) / np.linalg.norm(centroids, axis=1)[:, None]
    assert_follows(1e-7 * rng.normal(size=(500, 3)), centroids)


def test_the_filter_allows_for_the_rounding_of_the_contract():
    rng = np.random.default_rng(0)
    assert_follows(rng.normal(size=(200, 300)), 2e-15 * rng.normal(size=(3, 300)))


@pytest.mark.parametrize("remote", [1e20, 1e22, 3e22, 1e40])
def test_the_filter_allows_for_underflow_in_float32(remote):
    rng = np.random.default_rng(0)
    centroids = np.vstack([rng.normal(size=(6, 3)), [[remote, 0, 0]]])
    assert_follows(rng.normal(size=(300, 3)), centroids)


@pytest.mark.parametrize("scale", [1e-150, 1e-160, 2e-162])
def test_the_filter_allows_for_underflow_in_float64(scale):
    rng = np.random.default_rng(0)
    path = scale * np.cumsum(rng.normal(size=(4, 6, 3)), axis=0)
    assert_follows(scale * rng.normal(size=(300, 3)), *path)


@pytest.mark.parametrize("length", [1e29, 1e40, 1e60])
def test_the_filter_leaves_out_remote_rows(length):
    assert assert_follows([[length, 0]], [[-1, 0], [1, 0]]) == [0]


def test_products_in_float64_allow_for_cancellation():
    """The remote centroids make it dearer to measure all than to take products with two."""
    rng = np.random.default_rng(0)
    rows = np.pad(1e8 + rng.normal(size=(202, 3)), ((0, 0), (0, 30)))
    assert_follows(rows[2:], np.vstack([rows[:2], rng.normal(size=(30, 33))]))


def turned(first, second):
    """Two unit centroids with these products with the first axis, and no other shared column."""
    return [[first, np.sqrt(1 - first**2), 0, 0], [second, 0, np.sqrt(1 - second**2), 0]]


def assert_overtaken(*path, **options):
    for sign in (1, -1):
        labels = assert_follows([[sign, 0, 0, 0]], *(sign * np.array(path)), **options)
        assert labels == [0] * (len(path) - 1) + [1]


@pytest.mark.parametrize("steps", [1, 7])
@pytest.mark.parametrize(
    ("start", "end"),
    [((0.6, 0.2), (0.399, 0.401)), ((0.3, -0.001), (0, 0.001)), ((0.3, 0), (0.3, 0.301))],
    ids=["both turn", "one loses the column", "one gains the column"],
)
def test_a_slack_shrinks_by_the_changes_in_its_columns(start, end, steps):
    assert_overtaken(*(turned(*products) for products in np.linspace(start, end, steps + 1)))


@pytest.mark.parametrize("lengths", [(1.001, 1), (0.5, 0.499)], ids=["own", "other"])
def test_a_slack_shrinks_by_the_changes_of_the_squares(lengths):
    assert_overtaken(np.diag([0.5, 1]) @ turned(0, 0), np.diag(lengths) @ turned(0, 0))


def test_a_slack_shrinks_by_changes_that_are_small_beside_others():
    assert_overtaken([*turned(0.6, 0.2), [0, 0, 0, 10]], [*turned(0.39, 0.41), [0, 0, 0, 1e6]])


def test_a_slack_does_not_outlast_centroids_that_are_too_dense_to_copy():
    before, after = np.array([turned(0.6, 0.2), turned(0.39, 0.41)])
    assert_overtaken(before, before + 1e-9, after + 1e-9, padding=1)
