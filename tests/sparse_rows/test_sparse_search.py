"""From a count: thin rows have a search of their own, and others that of their dense form."""

import numpy as np
import pytest
from checks import (
    INTERRUPT,
    MEMORY,
    assert_same_bits,
    assert_same_fit,
    measures_memory,
    on_every_instruction_set,
    run_python,
)
from hard_data import SPARSE_KINDS
from sparse_data import thinned, topics

from kmeans_fast import fit
from kmeans_fast._sources import Opened

sparse = pytest.importorskip("scipy.sparse")

DENSE, CLASSES = topics(1500, 4000, 12, 30)
POINTS = sparse.csr_array(DENSE)
METRICS = ["euclidean", "cosine"]


def is_thin(points, weights=None):
    with Opened(points, weights, False, 1) as source:
        return source.is_thin


def assert_finished(found, dense, **options):
    """A fixed point of the dense form, sorted and with no empty cluster."""
    assert found.converged
    assert found.sizes.all()
    assert found.centroids.tolist() == sorted(found.centroids.tolist())
    again = fit(dense, found, **options)
    assert_same_bits(again.centroids, found.centroids)
    assert_same_bits(again.labels, found.labels)
    assert found.inertia == pytest.approx(again.inertia, rel=1e-12, abs=0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_planted_topics_are_found(seed, metric):
    assert is_thin(POINTS)
    found = fit(POINTS, 12, metric=metric, seed=seed)
    assert_finished(found, DENSE)
    planted = np.array([DENSE[topic == CLASSES].mean(axis=0) for topic in range(12)])
    assert found.inertia <= fit(POINTS, planted, metric=metric).inertia * (1 + 1e-12)
    assert len({np.bincount(found.labels[topic == CLASSES]).argmax() for topic in range(12)}) == 12


def test_many_topics_of_uneven_size_are_found():
    dense, classes = topics(9000, 5000, 90, 40)
    kept = np.random.default_rng(0).random(len(dense)) < 0.12 + classes / 100
    points, classes = sparse.csr_array(dense[kept]), classes[kept]
    labels = fit(points, 90, metric="cosine").labels
    assert len({np.bincount(labels[classes == topic]).argmax() for topic in range(90)}) == 90


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
def test_the_bits_are_the_same_for_any_threads_instruction_set_and_row_order(effort, metric):
    options = {"effort": effort, "metric": metric}
    order = np.random.default_rng(0).permutation(len(DENSE))
    for count in (7,) if effort == "thorough" else (7, 70):
        expected = fit(POINTS, count, threads=1, **options)
        assert_same_bits(expected.labels, expected.predict(DENSE))
        for name, found in on_every_instruction_set(fit, POINTS, count, threads=3, **options):
            assert_same_fit(found, expected, name)
        assert_same_fit(
            fit(POINTS[order], count, **options), expected, labels=expected.labels[order]
        )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("sample", [1 << 20, 0], ids=["whole", "drawn"])
def test_a_weight_is_as_good_as_copies(monkeypatch, sample, metric):
    monkeypatch.setattr("kmeans_fast._start.sample._THIN_ROWS", sample)
    monkeypatch.setattr("kmeans_fast._start.sample._CHEAP_ROWS", 0)
    weights = np.random.default_rng(1).integers(0, 9, len(DENSE))
    found = fit(POINTS, 5, weights=weights, metric=metric)
    copies = fit(POINTS[np.repeat(np.arange(len(DENSE)), weights)], 5, metric=metric)
    assert_same_bits(found.centroids, copies.centroids)
    assert found.inertia == copies.inertia
    assert_finished(found, DENSE, weights=weights)


@pytest.mark.parametrize("seed", range(3))
def test_a_thorough_fit_is_no_worse_than_a_normal_one(seed):
    found = fit(POINTS, 20, effort="thorough", seed=seed)
    assert_finished(found, DENSE)
    assert found.inertia <= fit(POINTS, 20, seed=seed).inertia


def test_copies_and_rows_without_weight_do_not_make_a_matrix_thin():
    assert not is_thin(POINTS[np.arange(9000) % 1000])
    assert not is_thin(POINTS, np.arange(1500) < 1000)
    assert is_thin(POINTS[np.arange(9000) % 1100])


@pytest.mark.parametrize("kind", SPARSE_KINDS)
def test_hard_values_end_at_a_fixed_point(kind, all_thin):
    dense = thinned(kind, 150, 80)
    weights = 10.0 ** np.random.default_rng(0).uniform(-250, -5, len(dense))
    for options in ({}, {"weights": weights}, {"metric": "cosine"}):
        found = fit(sparse.csr_array(dense), 6, **options)
        assert_finished(found, dense, **options)


@pytest.mark.parametrize("count", [1, 39, 40])
def test_there_may_be_as_many_clusters_as_rows(count, all_thin):
    assert_finished(fit(POINTS[np.arange(80) % 40], count), DENSE[np.arange(80) % 40])
    with pytest.raises(ValueError, match="only 40 distinct rows"):
        fit(POINTS[np.arange(80) % 40], 41)


def test_a_remote_row_gets_a_cluster_of_its_own():
    dense = DENSE.copy()
    dense[77] *= 1e6
    found = fit(sparse.csr_array(dense), 13)
    assert found.sizes[found.labels[77]] == 1
    assert found.inertia < fit(POINTS, 12).inertia


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("shape", "density"),
    [((20_000, 40), 0.1), ((300, 3000), 0.01), ((5000, 900), 0.08)],
    ids=["narrow and drawn", "small", "dense enough"],
)
def test_a_matrix_that_is_not_thin_has_the_bits_of_its_dense_form(shape, density, metric):
    rng = np.random.default_rng(2)
    dense = rng.uniform(0, 200, shape) * (rng.random(shape) < density)
    assert_same_fit(fit(sparse.csr_array(dense), 2, metric=metric), fit(dense, 2, metric=metric))


HASHED = """
    import numpy as np
    from scipy import sparse
    from kmeans_fast import choose_k, describe, fit
    rng = np.random.default_rng(0)
    count, width = 60_000, 1 << 18
    columns = (width * rng.random(8 * count) ** 4).astype(np.int32)
    starts = 8 * np.arange(count + 1, dtype=np.int32)
    points = sparse.csr_array((rng.random(8 * count), columns, starts), (count, width))
    points.sum_duplicates()
"""


@measures_memory
@pytest.mark.parametrize(
    ("call", "centroids"),
    [
        ('fit(points, 16, effort="quick", threads=1)', 16),
        ('fit(points, 16, effort="quick", threads=8)', 16),
        ('fit(points, 16, effort="thorough", threads=8)', 16),
        ("repr(describe(points, np.arange(count) % 50, threads=8))", 50),
        ('choose_k(points, range(1, 9), effort="quick", threads=8)', sum(range(1, 9))),
    ],
    ids=["one thread", "eight threads", "thorough", "describe", "choose_k"],
)
def test_memory_follows_the_nonzeros_and_the_centroids(call, centroids):
    script = f"""
        extra, _ = extra_megabytes(lambda: {call})
        held = points.data.nbytes + points.indices.nbytes + points.indptr.nbytes
        print(extra * 2**20 / (4 * held + 2 * 8 * {centroids} * width))
    """
    assert float(run_python(MEMORY, HASHED, script)) < 1


def test_ctrl_c_ends_the_search():
    script = """
        print(seconds_to_stop(lambda start: (start(), fit(points, 100, effort="thorough")), 0.5))
    """
    assert float(run_python(INTERRUPT, HASHED, script)) < 1
