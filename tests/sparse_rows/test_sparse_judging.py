"""silhouette, describe and choose_k on sparse rows."""

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from sparse_data import topics

from kmeans_fast import choose_k, describe, fit, silhouette

sparse = pytest.importorskip("scipy.sparse")

DENSE, CLASSES = topics(400, 700, 5, 30)
DENSE[3], DENSE[4], CLASSES[5:9] = 0, DENSE[2], -1
ORDER = np.random.default_rng(0).permutation(len(DENSE))


@pytest.mark.parametrize("sample", [None, 50])
@pytest.mark.parametrize(
    ("metric", "offset"), [("euclidean", 0), ("euclidean", 1e9), ("cosine", 0)]
)
def test_the_silhouette_is_that_of_the_dense_form(metric, offset, sample, all_thin):
    dense, options = DENSE + offset * (np.arange(700) == 9), {"metric": metric, "sample": sample}
    points, expected = sparse.csr_array(dense), silhouette(dense, CLASSES, **options)
    found = silhouette(points, CLASSES, **options)
    assert_same_bits(found.rows, expected.rows)
    np.testing.assert_allclose(found.values, expected.values, rtol=0, atol=1e-12)
    for name, other in on_every_instruction_set(
        silhouette, points[ORDER], CLASSES[ORDER], **options
    ):
        assert_same_bits(other.by_cluster, found.by_cluster, name)


@pytest.mark.parametrize("scale", [1, 1e140, 1e-140])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weights", [None, np.arange(400) % 7 / 3])
def test_the_description_is_that_of_the_dense_form(weights, metric, scale):
    dense, options = DENSE * scale, {"weights": weights, "metric": metric}
    dense[6, 1] = np.nan  # in a row of no cluster
    found, expected = (
        describe(rows, CLASSES, **options) for rows in (sparse.csr_array(dense), dense)
    )
    for name in ("sizes", "means", "radii", "typical", "remote", "column_shares"):
        assert_same_bits(getattr(found, name), getattr(expected, name), name)
    for name in ("contrasts", "explained"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-12)


def test_a_description_names_each_topic_by_its_words():
    dense, classes = topics(1500, 4000, 7, 30)
    points, words = (
        sparse.csr_array(dense),
        [f"{column // 500 - 1}/{column}" for column in range(4000)],
    )
    found = describe(points, fit(points, 7, metric="cosine"), columns=words)
    for top, rows in zip(found.distinctive, found.typical, strict=True):
        assert len(top) == 5
        assert {word.partition("/")[0] for word in top} == {
            str(topic) for topic in classes[list(rows)]
        }


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 6])
def test_choose_k_counts_the_topics(count, metric):
    rng = np.random.default_rng(0)
    columns = rng.integers(300, size=(1200, 40)) + 300 * rng.integers(count, size=(1200, 1))
    places = np.repeat(np.arange(1200), 40), columns.ravel()
    points = sparse.coo_array((np.ones(columns.size), places), (1200, 5000))
    assert choose_k(points, range(1, 10), metric=metric).k == count
