"""Clustering.distances: the distances of nearest, from the labels and a single read."""

import numpy as np
import pytest
from checks import assert_same_bits
from stored import Reader

from kmeans_fast import fit

POINTS = np.random.default_rng(0).normal(size=(900, 12)) * (np.arange(900 * 12) % 7 == 0).reshape(
    900, 12
)
metrics = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


@metrics
@pytest.mark.parametrize("kind", ["array", "list", "sparse", "dask", "file"])
def test_they_are_those_of_nearest_with_nan_for_rows_of_no_cluster(kind, metric):
    points = POINTS.copy()
    points[3], points[500, 2] = 0, np.nan
    held = {
        "array": lambda: points,
        "list": points.tolist,
        "sparse": lambda: pytest.importorskip("scipy.sparse").csr_array(points),
        "dask": lambda: pytest.importorskip("dask.array").from_array(points, (250, -1)),
        "file": lambda: Reader(points, 8),
    }[kind]()
    found = fit(held, 6, metric=metric, missing="skip").distances(held)
    expected = fit(points, 6, metric=metric, missing="skip").nearest(points, missing="skip")[1]
    np.testing.assert_array_equal(found, expected[:, 0])
    assert np.flatnonzero(np.isnan(found)).tolist() == ([3, 500] if metric == "cosine" else [500])


def test_they_follow_the_labels_where_those_are_not_the_nearest():
    points = np.array([[0.0, 0], [1, 0], [2, 0], [100, 0]])
    result = fit(points, 2, sizes="equal")
    assert_same_bits(result.distances(points), [0.5, 0.5, 49, 49])


def test_a_file_is_read_once(monkeypatch):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "0.05")
    reader = Reader(POINTS, 8)
    fit(POINTS, 6).distances(reader)
    assert len(POINTS) <= reader.rows_read < 1.1 * len(POINTS)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS[:-1], "899"),
        (POINTS[:, :-1], "11"),
        (np.where(np.arange(900)[:, None] == 40, np.inf, POINTS), r"points\[40\]\[0\] is infinity"),
    ],
)
def test_other_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        fit(POINTS, 6).distances(points)
