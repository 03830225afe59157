"""The label -1: zero rows under the cosine metric, and unusable rows of weight 0."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit

from kmeans_fast import choose_k, fit, reference

MEMORY = "KMEANS_FAST_MEMORY_MB"
RANDOM = np.random.default_rng(3)
POINTS = RANDOM.normal(size=(3000, 3)) + RANDOM.integers(-1, 2, size=(3000, 3)) * 3
# The first row, scattered ones, and a run that fills whole blocks.
GONE = (RANDOM.random(3000) < 0.1) | (np.arange(3000) // 700 == 2) | (np.arange(3000) == 0)
WEIGHTS = RANDOM.random(3000) * 2
START = POINTS[5:10]

either_start = pytest.mark.parametrize("clusters", [5, START], ids=["count", "centroids"])


def spoilt(kind):
    """Points whose GONE rows are absent, and the options that make them so."""
    points, options = POINTS.copy(), {"metric": "euclidean" if kind == "nan" else "cosine"}
    if "nan" in kind:
        points[GONE, 1] = np.resize([np.nan, np.inf, -1e200], GONE.sum())
        options["weights"] = np.where(GONE, 0, WEIGHTS)
    if "zero" in kind:
        points[np.flatnonzero(GONE)[:: 2 if "nan" in kind else 1]] = [0, -0.0, 0]
    if kind == "weighted zero":
        options["weights"] = WEIGHTS.copy()
    return points, options


def without_them(options):
    return {name: value[~GONE] if name == "weights" else value for name, value in options.items()}


def widened(labels):
    whole = np.full(len(GONE), -1)
    whole[~GONE] = labels
    return whole


each_kind = pytest.mark.parametrize("kind", ["nan", "zero", "weighted zero", "nan and zero"])


@each_kind
@either_start
def test_the_result_is_that_of_the_other_rows_and_the_input_is_untouched(kind, clusters):
    points, options = spoilt(kind)
    expected = fit(POINTS[~GONE], clusters, **without_them(options))
    result = fit(points, clusters, **options)
    assert_same_fit(result, expected, labels=widened(expected.labels))
    assert result.labels.dtype == np.int32
    assert result.sizes.dtype == result.moved.dtype == (np.int64 if kind == "zero" else np.float64)
    assert points.tobytes() == spoilt(kind)[0].tobytes()
    assert np.array_equal(options.get("weights"), spoilt(kind)[1].get("weights"))


@each_kind
def test_the_reference_agrees(kind):
    points, options = spoilt(kind)
    options = {name: value[:200] if name == "weights" else value for name, value in options.items()}
    expected = reference.fit(points[:200], START, **options)
    assert_same_fit(fit(points[:200], START, **options), expected)
    assert np.array_equal(np.array(expected.labels) == -1, GONE[:200])


@each_kind
def test_choose_k_does_not_count_them(kind):
    points, options = spoilt(kind)
    expected = choose_k(POINTS[~GONE], range(2, 5), **without_them(options))
    choice = choose_k(points, range(2, 5), **options)
    assert_same_bits(choice.scores, expected.scores)
    assert_same_bits(choice.clustering.labels, widened(expected.clustering.labels))


@each_kind
@either_start
@pytest.mark.parametrize("megabytes", ["0.02", "0.15", "512"])
def test_files_give_the_same(kind, clusters, megabytes, tmp_path, monkeypatch):
    points, options = spoilt(kind)
    np.save(tmp_path / "points.npy", points)
    monkeypatch.setenv(MEMORY, megabytes)
    stored = np.load(tmp_path / "points.npy", mmap_mode="r")
    result, expected = fit(stored, clusters, **options), fit(points, clusters, **options)
    assert_same_fit(result, expected)
    assert result.sizes.dtype == expected.sizes.dtype
    if "nan" not in kind:
        assert_same_bits(result.predict(stored), expected.labels)


def test_a_mapped_file_with_gaps_stays_within_the_working_memory(tmp_path, monkeypatch):
    points = np.random.default_rng(0).normal(size=(20_000, 100))
    points[::3] = np.nan
    np.save(tmp_path / "points.npy", points)
    stored, weights = np.load(tmp_path / "points.npy", mmap_mode="r"), np.isfinite(points[:, 0])
    monkeypatch.setenv(MEMORY, "4")
    tracemalloc.start()
    fit(stored, points[1:3], weights=weights, max_iterations=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


@pytest.mark.parametrize("kind", ["zero", "weighted zero"])
def test_dask_gives_zero_rows_the_same(kind):
    points, options = spoilt(kind)
    lazy = pytest.importorskip("dask.array").from_array(points, (350, 3))
    assert_same_fit(fit(lazy, 5, **options), fit(points, 5, **options))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32, object])
def test_masked_rows_without_weight_are_absent(dtype):
    values = np.abs(POINTS * 9).astype(np.uint8)
    mask = np.outer(GONE, [False, True, False])
    raster = np.ma.array(values.astype(dtype), mask=mask)
    expected = fit(values[~GONE], 4, weights=np.ones((~GONE).sum()))
    assert_same_fit(fit(raster, 4, weights=~GONE), expected, labels=widened(expected.labels))
    assert np.array_equal(raster.data, values)
    with pytest.raises(ValueError, match=r"points\[0\]\[1\] is masked"):
        fit(raster, 4, weights=np.r_[1e-300, ~GONE[1:]])
    with pytest.raises(ValueError, match=r"points\[0\]\[1\] is masked"):
        expected.predict(raster)


@pytest.mark.parametrize("row", [[1, None], [10**400, 1], ["n/a", 1], [Decimal("NaN"), 1], None])
def test_any_value_that_would_be_refused_is_absent_without_weight(row):
    points, weights = [row, [0, 1], [5, 5], [0, 2]], [0, 1, 0, 1]
    result = fit(points, [[0, 0], [6, 6]], weights=weights)
    assert result.labels.tolist() == [-1, 0, 1, 0]
    assert_same_fit(result, reference.fit(points, [[0, 0], [6, 6]], weights=weights))
    with pytest.raises((TypeError, ValueError), match=r"points\[0\]"):
        fit(points, 1, weights=[1, 1, 0, 1])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    "columns",
    [
        {"a": [None, 1, 2, 9], "b": [0.5, 0.5, None, 0.5]},
        {"a": [None, [1, 0.5], [2.0, None], [9, 0.5]]},
    ],
    ids=["numbers", "vectors"],
)
def test_the_nulls_of_a_table_are_absent_without_weight(library, columns):
    module = pytest.importorskip(library)
    if library == "polars":
        table = module.DataFrame(columns, strict=False)
    else:
        table = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    result = fit(table, 2, weights=[0, 1, 0, 1])
    assert result.labels.tolist() == [-1, 0, -1, 1]
    assert result.centroids.tolist() == [[1, 0.5], [9, 0.5]]
    with pytest.raises((TypeError, ValueError), match=r"points\[2\]\[1\] \(column '[ab]'\) is"):
        fit(table, 2, weights=[0, 1, 1, 1])


def test_a_bad_row_with_weight_is_blamed_even_beside_absent_ones():
    with pytest.raises(ValueError, match=r"points\[1\]\[0\] is infinity"):
        fit([[np.nan], [np.inf], [1]], 1, weights=[0, 1, 1])


@pytest.mark.parametrize("clusters", [1, [[1, 1]]])
@pytest.mark.parametrize(
    ("points", "options"),
    [
        ([[0, 0], [0, 0]], {"metric": "cosine"}),
        ([[0, 0], [1, 0]], {"metric": "cosine", "weights": [1, 0]}),
        ([[np.nan, 0]], {"weights": [0]}),
    ],
)
def test_no_row_left_is_an_error(points, options, clusters):
    with pytest.raises(ValueError, match="points has no row to cluster"):
        fit(points, clusters, **options)


def test_absent_rows_are_not_distinct_points():
    with pytest.raises(ValueError, match="only 1 distinct row"):
        fit([[0, 0], [1, 0]], 2, metric="cosine")


def test_predict_takes_a_batch_of_nothing_but_zero_rows():
    assert fit(POINTS, 2, metric="cosine").predict(np.zeros((2, 3))).tolist() == [-1, -1]
