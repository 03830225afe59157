"""silhouette and describe give the bits of memory, wherever the points and the labels lie."""

import numpy as np
import pytest
from checks import assert_same_bits
from hard_data import separated_blobs

from kmeans_fast import describe, fit, silhouette

POINTS, LABELS = separated_blobs(4 * np.eye(3, 40), 900, 1)
LABELS[::7], POINTS[::14] = -1, np.nan
WEIGHTS = np.random.default_rng(0).random(len(POINTS))


@pytest.fixture(params=["file", "dask"])
def keep(request, tmp_path, monkeypatch):
    if request.param == "dask":
        from_array = pytest.importorskip("dask.array").from_array
        return lambda array: from_array(array, (500, 30)[: array.ndim])
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "2")

    def mapped(array):
        np.save(path := tmp_path / f"{id(array)}.npy", array)
        return np.load(path, mmap_mode="r")

    return mapped


@pytest.mark.parametrize("options", [{}, {"sample": 300}, {"metric": "cosine"}])
def test_a_silhouette_has_the_bits_of_memory(keep, options):
    found = silhouette(keep(POINTS), keep(LABELS), **options)
    expected = silhouette(POINTS, LABELS, **options)
    assert_same_bits(found.rows, expected.rows)
    assert_same_bits(found.values, expected.values)


def test_a_description_has_the_bits_of_memory(keep):
    expected = describe(POINTS, LABELS, weights=WEIGHTS)
    for labels, weights in [(keep(LABELS), keep(WEIGHTS)), (LABELS, WEIGHTS)]:
        found = describe(keep(POINTS), labels, weights=weights)
        for name, value in vars(expected).items():
            assert_same_bits(getattr(found, name), value, name)


def test_a_clustering_of_such_points_brings_its_labels(keep):
    points = keep(POINTS[LABELS >= 0])
    clustering = fit(points, 3)
    assert_same_bits(describe(points, clustering).means, clustering.centroids)
    with pytest.raises(ValueError, match="but points has 2314 rows"):
        describe(points, LABELS)
