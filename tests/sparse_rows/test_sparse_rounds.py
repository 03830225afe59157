"""From given centroids, sparse rows get the labels and centroids of their dense form."""

from fractions import Fraction

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit, on_every_instruction_set
from hard_data import SPARSE_KINDS, STARTS, start_from
from sparse_data import thinned, topics, unit_words

from kmeans_fast import Model, fit, k_means, reference
from kmeans_fast._engine import all_distances, hash_rows
from kmeans_fast._refine import Lloyd
from kmeans_fast._sources import Opened

sparse = pytest.importorskip("scipy.sparse")

WEIGHTS = {
    "none": lambda rng, count: None,
    "whole": lambda rng, count: rng.integers(0, 4, count),
    "fractions": lambda rng, count: rng.random(count) * (rng.random(count) < 0.9),
    "wide": lambda rng, count: 10.0 ** rng.uniform(-320, -10, count),
}


def assert_as_dense(dense, start, **options):
    points, expected = sparse.csr_array(dense), fit(dense, start, **options)
    with Opened(points, None, False, 1) as source:
        assert source.is_sparse
    found = fit(points, start, **options)
    assert_same_fit(found, expected)
    assert_same_bits(found.predict(points), expected.predict(dense))


@pytest.mark.parametrize("how", STARTS)
@pytest.mark.parametrize("kind", SPARSE_KINDS)
def test_hard_values_give_the_dense_bits(kind, how):
    dense = thinned(kind, 300, 90)
    for count in (5, 70):  # with a strip for every column, and with lists
        start = start_from(np.random.default_rng(1), dense, count, how)
        assert_as_dense(dense, start, max_iterations=12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", ["blobs", "outliers", "near_ties"])
def test_weights_and_metrics_give_the_dense_bits(kind, weights, metric):
    dense = thinned(kind, 500, 120)
    start = dense[dense.any(axis=1)][:9]
    weights = WEIGHTS[weights](np.random.default_rng(2), len(dense))
    assert_as_dense(dense, start, weights=weights, metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 2, 17, 100])
@pytest.mark.parametrize("rounds", [0, 1, 30])
def test_rows_that_only_rounding_tells_apart_get_the_dense_labels(rounds, count, metric):
    dense = unit_words(600, 2500)
    dense[200:205] = 0
    assert_as_dense(dense, dense[:count], metric=metric, max_iterations=rounds)


def test_a_sum_that_cancels_leaves_a_plain_zero():
    dense = np.zeros((4, 40))
    dense[:, 3], dense[:, 30] = [1, -1, 2, -2], [5, 5, 0, 0]
    start = np.full((3, 40), -0.0)
    start[0, 30], start[2, 7] = 4, 100
    for metric, centroids in (("euclidean", start), ("cosine", start + np.eye(40)[9])):
        assert_as_dense(dense, centroids, metric=metric)


def test_the_bits_are_the_same_for_any_threads_instruction_set_and_row_order():
    dense, _ = topics(2500, 2100, 8)
    points, order = sparse.csr_array(dense), np.random.default_rng(0).permutation(len(dense))
    for start in (dense[:20], dense[:90]):
        expected = fit(points, start, max_iterations=15, threads=1)
        assert_same_bits(expected.centroids, k_means(dense, start, 15))
        for name, found in on_every_instruction_set(
            fit, points, start, max_iterations=15, threads=5
        ):
            assert_same_fit(found, expected, name)
        found = fit(points[order], start, max_iterations=15)
        assert_same_fit(found, expected, labels=expected.labels[order])


@pytest.mark.parametrize("kind", SPARSE_KINDS)
def test_thin_distances_have_the_bits_of_the_reference(kind, all_thin):
    dense = thinned(kind, 25, 70).astype(np.float64)
    centroids = np.concatenate(
        [dense[:3], dense[3:6] * (1 + 1e-9), fit(dense, dense[:4]).centroids]
    )
    expected = np.array(
        [[reference.sparse_distance(x, c) for c in centroids.tolist()] for x in dense.tolist()]
    )
    labels = np.arange(len(dense), dtype=np.int32) % len(centroids)
    with Opened(sparse.csr_array(dense), None, False, 2) as source:
        rows, pool = source.in_memory(), source.pool
        assert_same_bits(rows.all_distances(centroids, pool), expected)
        assert_same_bits(rows.all_distances(np.tile(centroids, (7, 1)), pool), np.tile(expected, 7))
        assert_same_bits(rows.measure(labels, centroids, pool), expected[np.arange(25), labels])
        np.testing.assert_allclose(expected, all_distances(dense, centroids, pool), rtol=1e-13)
        assert (rows.hashes(5, pool) == hash_rows(dense, 5, pool)).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_thin_fit_has_the_bits_of_the_reference(metric, all_thin):
    dense, weights = topics(60, 80, 3, 6)[0], np.arange(60) / 7
    dense[9] = 0
    expected = reference.fit(dense, dense[:4], weights=weights, metric=metric, thin=True)
    assert_same_fit(
        fit(sparse.csr_array(dense), dense[:4], weights=weights, metric=metric), expected
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 3, 80])
def test_the_nearest_few_are_those_of_the_dense_form(count, metric):
    for dense in (unit_words(300, 900), thinned("near_ties", 300, 100), topics(300, 900, 5)[0]):
        dense[-1] = 0
        start = dense[dense.any(axis=1)][:80]
        for centroids in (start, k_means(dense, start, 2) + 1e-9 * np.eye(*start.shape)):
            model = Model(centroids, metric=metric)
            assert_same_bits(
                model.nearest(sparse.csr_array(dense), count), model.nearest(dense, count)
            )


def test_the_nearest_few_of_thin_rows_have_the_bits_of_the_reference(all_thin):
    dense = topics(30, 80, 3, 6)[0]
    centroids = k_means(dense, dense[:6], 1)
    expected = reference.nearest_few(dense, centroids, 3, thin=True)
    assert_same_bits(Model(centroids).nearest(sparse.csr_array(dense), 3), expected)


def test_the_inertia_does_not_cancel_far_from_the_origin(all_thin):
    dense = topics(200, 300, 3)[0]
    dense[:, 7] += 1e9
    found = fit(sparse.csr_array(dense), dense[:3])
    gaps = (dense - found.centroids[found.labels]).ravel().tolist()
    assert found.inertia == pytest.approx(float(sum(Fraction(gap) ** 2 for gap in gaps)), rel=1e-15)


def test_a_matrix_that_is_dense_enough_has_all_the_dense_bits():
    dense = np.maximum(np.random.default_rng(0).normal(size=(500, 30)), 0)
    assert_same_fit(fit(sparse.csr_array(dense), dense[:6]), fit(dense, dense[:6]))


def test_a_run_goes_on_after_a_pass_has_freed_its_bounds():
    dense = thinned("blobs", 500, 120)
    with Opened(sparse.csr_array(dense), None, False, 2) as source:
        lloyd = Lloyd(source, dense[:9].copy())
        inertias = [lloyd.inertia() for _ in lloyd.rounds(6)]
    assert inertias[2] < inertias[1]
    assert_same_bits(lloyd.centroids, k_means(dense, dense[:9], 6))
