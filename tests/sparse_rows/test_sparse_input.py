"""Sparse matrices as users hold them, well formed or not."""

import pickle

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit, on_every_instruction_set, run_python
from sparse_data import topics

from kmeans_fast import describe, fit, k_means

sparse = pytest.importorskip("scipy.sparse")
pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

DENSE = topics(120, 600, 3, 60)[0]
START = DENSE[:4]
FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]


def assert_read_as(points, dense):
    before = pickle.dumps(points)
    assert_same_bits(k_means(points, START, 3), k_means(dense, START, 3))
    assert_same_fit(fit(points, START), fit(sparse.csr_array(dense), START))
    assert pickle.dumps(points) == before


def assert_estimator_reads_as(points, dense):
    estimator = pytest.importorskip("kmeans_fast.sklearn").KMeans(4, init=dense[:4], tol=0)
    assert_same_bits(estimator.fit(points).cluster_centers_, fit(dense, dense[:4]).centroids)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_taken_for_points_and_centroids(name, kind):
    container = getattr(sparse, f"{name}_{kind}")
    assert_read_as(container(DENSE), DENSE)
    assert_same_bits(k_means(DENSE, container(START), 2), k_means(DENSE, START, 2))
    labels = np.arange(len(DENSE)) % 3
    assert_same_bits(describe(container(DENSE), labels).means, describe(DENSE, labels).means)


def test_entries_that_lie_outside_the_matrix_are_not_read():
    spare = sparse.csr_array(DENSE)
    spare.data, spare.indices = np.append(spare.data, np.nan), np.append(spare.indices, -5)
    remote = sparse.dia_array(DENSE)
    remote.data = np.vstack([remote.data, np.ones((2, remote.data.shape[1]))])
    remote.offsets = np.append(remote.offsets, [2**32, 1 - 2**32])
    for points in (spare, remote):
        assert_read_as(points, DENSE)
        assert_estimator_reads_as(points, DENSE)


@pytest.mark.parametrize("name", ["csr", "csc", "coo"])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize(
    "dtype", [bool, np.int8, np.uint8, np.int64, np.float32, float, np.longdouble]
)
def test_unsorted_repeated_and_zero_entries_are_read_as_toarray_reads_them(dtype, index_type, name):
    rng = np.random.default_rng(0)
    count, width = DENSE.shape[::-1] if name == "csc" else DENSE.shape
    starts = np.append(0, np.cumsum(rng.integers(0, width // 6, count))).astype(index_type)
    indices = (width * rng.random(starts[-1]) ** 4).astype(index_type)
    values = (rng.uniform(0, 120, len(indices)) * (rng.random(len(indices)) < 0.8)).astype(dtype)
    if name == "coo":
        order = rng.permutation(len(values))
        rows = np.repeat(np.arange(count, dtype=index_type), np.diff(starts))
        points = sparse.coo_array((values[order], (rows[order], indices[order])), DENSE.shape)
    else:
        points = getattr(sparse, f"{name}_array")((values, indices, starts), DENSE.shape)
    dense = points.toarray().astype(np.float64)
    assert_read_as(points, dense)
    assert_estimator_reads_as(points, dense)


@pytest.mark.parametrize("has_repeats", [False, True])
def test_unsorted_rows_of_any_length_are_sorted(has_repeats):
    rng = np.random.default_rng(1)
    for length in (*range(2, 83, 5), 160, 161, 320, 321, 900):
        indices = np.concatenate([rng.permutation(70_000)[:length] for _ in range(2)])
        indices[-1] = indices[length if has_repeats else -1]
        points = sparse.csr_array((rng.random(2 * length), indices, [0, length, 2 * length]))
        dense = points.toarray()
        for name, found in on_every_instruction_set(k_means, points, dense[:1], 1):
            assert_same_bits(found, k_means(dense, dense[:1], 1), name)


def poked(at, value):
    def poke(array):
        array = array.astype(np.result_type(array, np.array(value)))
        array[at] = value
        return array

    return poke


def first_list(change):
    def spoil(lists):
        lists[0] = change(lists[0])
        return lists

    return spoil


@pytest.mark.parametrize(
    ("name", "part", "spoil", "message"),
    [
        ("csr", "indices", poked(5, 600), r"indices\[5\] is 600, but must be from 0 to 599"),
        ("csr", "indices", poked(5, -1), r"indices\[5\] is -1"),
        ("csr", "indices", poked(5, 2**32 + 1), r"indices\[5\] is 4294967297"),
        ("csr", "indices", poked(5, 0.5), "indices holds float64"),
        ("csr", "indptr", poked(3, 0), r"indptr falls from \d+ to 0 at indptr\[3\]"),
        ("csr", "indptr", poked(0, -4), "indptr starts at -4"),
        ("csr", "indptr", poked(-1, 10**6), "indptr ends at 1000000"),
        ("csr", "indptr", lambda array: array[:-1], "indptr has the shape"),
        ("csr", "data", lambda array: array[:-1], "indices has the shape"),
        ("csr", "data", lambda array: array[:, None], "data has 2 dimensions"),
        ("csc", "indices", poked(0, 120), r"indices\[0\] is 120, but must be from 0 to 119"),
        ("csc", "indptr", poked(3, 10**6), "indptr falls"),
        ("bsr", "indices", poked(0, 600), r"indices\[0\] is 600"),
        ("coo", "row", poked(2, 120), r"row\[2\] is 120"),
        ("coo", "col", poked(2, -3), r"col\[2\] is -3"),
        ("dia", "offsets", lambda array: array[:-1], "offsets has the shape"),
        ("dia", "offsets", lambda array: array // 2, "offsets names a diagonal twice"),
        ("csr", "data", list, "data is a list, not an array"),
        ("csc", "indptr", lambda array: None, "indptr is a NoneType, not an array"),
        ("lil", "rows", first_list(lambda row: row[1:]), "rows and data need a list for each row"),
        ("lil", "data", first_list(lambda row: None), "rows and data need a list for each row"),
        ("lil", "rows", first_list(lambda row: [0.5, *row[1:]]), "rows holds float64"),
        ("lil", "rows", first_list(lambda row: [2**70, *row[1:]]), "rows holds object"),
        ("lil", "rows", first_list(lambda row: [600, *row[1:]]), r"the chained rows\[0\] is 600"),
    ],
)
def test_a_malformed_matrix_is_refused(name, part, spoil, message):
    points = sparse.csr_array(DENSE).asformat(name)
    setattr(points, part, spoil(getattr(points, part)))
    with pytest.raises(ValueError, match=f"points is a malformed sparse matrix: {message}"):
        fit(points, 3)
    estimators = pytest.importorskip("kmeans_fast.sklearn")
    with pytest.raises(ValueError, match=f"X is a malformed sparse matrix: {message}"):
        estimators.KMeans(3).fit(points)


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        (lambda: sparse.csr_array((0, 600)), ValueError, "points is empty"),
        (lambda: sparse.csr_array((5, 0)), ValueError, "have no coordinates"),
        (lambda: sparse.coo_array(DENSE[0]), ValueError, "needs two dimensions"),
        (lambda: sparse.csr_array((2, 2**31)), ValueError, "at most 2,147,483,647"),
        (lambda: sparse.csr_array(DENSE * 1j), TypeError, "needs real numbers"),
        (lambda: sparse.csr_array(DENSE[:, 1:]), ValueError, "599"),
    ],
)
def test_other_bad_matrices_are_refused(points, error, message):
    with pytest.raises(error, match=message):
        k_means(points(), START, 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e151])
def test_a_bad_value_is_named_unless_its_row_has_no_weight(value, metric):
    dense, weights = DENSE.copy(), np.ones(len(DENSE))
    dense[6], dense[7, 41], weights[8] = 0, value, 0
    points = sparse.csr_array(dense)
    for options in ({}, {"weights": weights}):
        with pytest.raises(ValueError, match=r"points\[7\]\[41\] is "):
            fit(points, START, metric=metric, **options)
    weights[7] = 0
    found, expected = (fit(rows, START, weights=weights, metric=metric) for rows in (points, dense))
    assert found.labels[7] == -1
    assert_same_bits(found.labels, expected.labels)
    assert_same_bits(found.centroids, expected.centroids)


def test_a_matrix_of_zeros_is_one_point():
    points = sparse.csr_array((9, 100))
    assert not fit(points, 1).centroids.any()
    with pytest.raises(ValueError, match="only 1 distinct row"):
        fit(points, 2)
    with pytest.raises(ValueError, match="no row to cluster"):
        fit(points, 1, metric="cosine")


def test_centroids_that_memory_cannot_hold_are_refused_before_any_work():
    points = sparse.eye_array(100_000, 2**31 - 1, format="csr")
    for clusters in (50_000, points[:50_000]):
        with pytest.raises(MemoryError, match="50,000 centroids of 2,147,483,647 columns"):
            fit(points, clusters, progress=lambda *_: pytest.fail("the work began"))


def test_scipy_is_not_imported():
    script = (
        "import sys, kmeans_fast; kmeans_fast.fit(([0.0], [1.0]), 2); print('scipy' in sys.modules)"
    )
    assert run_python(script) == "False"
