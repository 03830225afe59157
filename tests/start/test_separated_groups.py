"""No effort misses a well-separated group, and neither do the streams."""

import numpy as np
import pytest
from checks import assert_same_fit
from hard_data import separated_blobs

from kmeans_fast import choose_k, fit

PLANTED = {
    "16 corners": lambda: (100 * np.eye(16), 125),
    "150 corners": lambda: (100 * np.eye(150), 20),
    "200 in 128 columns": lambda: (np.random.default_rng(0).uniform(-10, 10, (200, 128)), 50),
    "a lattice of 900": lambda: (10 * np.argwhere(np.ones((30, 30))), 20),
    "falling sizes": lambda: (
        40 * np.random.default_rng(0).normal(size=(100, 30)),
        np.maximum(2000 // np.arange(1, 101), 5),
    ),
    "tiny ones beyond the sample": lambda: (500 * np.eye(12), [40_000, 3] * 6),
}


def assert_finds(labels, classes):
    __tracebackhide__ = True
    assert len(set(zip(labels, classes, strict=True))) == len(set(labels)) == len(set(classes))


def topics(count, words, length):
    """Rows of topics with no word in common, one topic after the other."""
    sparse, random = pytest.importorskip("scipy.sparse"), np.random.default_rng(0)
    classes = np.repeat(np.arange(count), random.integers(40, 120, count))
    columns = classes[:, None] * words + random.integers(words, size=(len(classes), length))
    places = (np.repeat(np.arange(len(classes)), length), columns.ravel())
    return sparse.csr_array((np.ones(columns.size), places)), classes


@pytest.mark.parametrize("effort", ["quick", "normal"])
@pytest.mark.parametrize("name", PLANTED)
def test_dense_groups_are_found(name, effort):
    points, classes = separated_blobs(*PLANTED[name](), 1)
    assert_finds(fit(points, classes.max() + 1, effort=effort).labels, classes)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", [(10, 50, 10), (100, 50, 12), (100, 200, 20)], ids=str)
def test_topics_are_found_at_the_quick_effort(shape, metric):
    points, classes = topics(*shape)
    assert_finds(fit(points, shape[0], effort="quick", metric=metric).labels, classes)


def test_choose_k_counts_them_at_the_quick_effort():
    points, classes = separated_blobs(*PLANTED["16 corners"](), 1)
    assert_finds(choose_k(points, effort="quick").clustering.labels, classes)


def test_a_first_batch_and_a_sorted_stream_of_topics_find_them():
    pytest.importorskip("sklearn")
    from kmeans_fast.sklearn import MiniBatchKMeans

    points, classes = separated_blobs(*PLANTED["16 corners"](), 1)
    assert_finds(MiniBatchKMeans(16).partial_fit(points).labels_, classes)
    points, classes = topics(100, 50, 12)
    stream = MiniBatchKMeans(100)
    for first in range(0, len(classes), 1000):
        stream.partial_fit(points[first : first + 1000])
    assert_finds(stream.predict(points), classes)


def test_the_search_for_rows_beyond_the_sample_gives_the_same_bits_for_weights_and_files(tmp_path):
    points, classes = separated_blobs(500 * np.eye(4, 3), [30_000, 1, 30_000, 1], 1)
    weights = 1 + np.arange(len(points)) % 3
    expected = fit(points, 4, weights=weights, effort="quick")
    assert_finds(expected.labels, classes)
    np.save(tmp_path / "copies.npy", np.repeat(points, weights, axis=0)[::-1])
    result = fit(np.load(tmp_path / "copies.npy", mmap_mode="r"), 4, effort="quick")
    assert_same_fit(result, expected, labels=np.repeat(expected.labels, weights)[::-1])
