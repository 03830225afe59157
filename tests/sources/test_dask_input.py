"""Absent rows, single columns and column names mean in Dask what they mean in memory."""

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit

from kmeans_fast import choose_k, fit, k_means

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

RANDOM = np.random.default_rng(5)
POINTS = RANDOM.normal(size=(200, 3)) + 4 * RANDOM.integers(3, size=(200, 1))
# A whole chunk of 50, and some rows of the others.
ABSENT = (np.arange(200) < 50) | (RANDOM.random(200) < 0.1)
WEIGHTS = np.where(ABSENT | (np.arange(200) % 9 == 0), 0, RANDOM.random(200))


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def array(values):
    return da.from_array(values, 50)


def frame(values):
    return dd.from_pandas(pd.DataFrame(values), 4)


def series(values, dtype=None):
    return dd.from_pandas(pd.Series(list(values), dtype=dtype, name="v"), 4)


VECTORS = {
    "series": series,
    "frame": lambda rows: series(rows).to_frame(),
    "arrow": lambda rows: series(rows, pd.ArrowDtype(pa.list_(pa.float64()))).to_frame(),
    "array": lambda rows: series(rows).values,
}


@pytest.mark.parametrize("lazy", [array, frame])
def test_zero_rows_are_absent_under_the_cosine_metric(lazy):
    points = np.where(ABSENT[:, None], 0, POINTS)
    found = fit(lazy(points), 3, metric="cosine")
    assert_same_fit(found, fit(points, 3, metric="cosine"))
    assert np.array_equal(np.asarray(found.predict(lazy(points))) == -1, ABSENT)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "lazy",
    [
        array,
        frame,
        lambda points: array(np.ma.masked_invalid(points)),
        lambda points: series(None if np.isnan(row[0]) else row for row in points),
    ],
    ids=["array", "frame", "masked", "missing vectors"],
)
def test_bad_rows_are_absent_only_with_weight_0(lazy, metric):
    points = np.where(ABSENT[:, None], np.nan, POINTS)
    found = fit(lazy(points), 3, weights=da.from_array(WEIGHTS, 70), metric=metric)
    assert_same_fit(found, fit(points, 3, weights=WEIGHTS, metric=metric))
    assert np.array_equal(np.asarray(found.labels) == -1, ABSENT)
    with pytest.raises(
        (TypeError, ValueError), match=r"points\[\d+\].* is (NaN|masked|missing|None)"
    ):
        found.predict(lazy(points)).compute()
    with pytest.raises((TypeError, ValueError), match=r"points\[7\]"):
        fit(lazy(points), 3, weights=WEIGHTS + (np.arange(200) == 7), metric=metric)


@pytest.mark.parametrize("name", VECTORS)
def test_a_column_of_vectors_gives_the_bits_of_the_stacked_array(name):
    points, expected = VECTORS[name](POINTS), fit(POINTS, 3)
    assert_same_fit(fit(points, 3), expected)
    assert_same_bits(expected.predict(points), expected.labels)
    assert_same_bits(k_means(points, POINTS[:3], 2), k_means(POINTS, POINTS[:3], 2))


def test_vectors_of_another_width_in_a_later_partition_are_refused():
    with pytest.raises(ValueError, match=r"points\[150\].* 2 coordinates"):
        fit(series([*POINTS[:150], *POINTS[150:, :2]]), 3)


@pytest.mark.parametrize(
    "lazy",
    [array, series, lambda values: series(values, object)],
    ids=["array", "series", "object"],
)
def test_flat_numbers_are_one_column_with_a_count(lazy):
    column, expected = lazy(POINTS[:, 0]), fit(POINTS[:, :1], 3)
    found = fit(column, 3)
    assert_same_fit(found, expected)
    assert_same_bits(found.predict(column), expected.labels)
    assert_same_bits(choose_k(column, [2, 3]).scores, choose_k(POINTS[:, :1], [2, 3]).scores)
    with pytest.raises(ValueError, match="flat sequence"):
        k_means(column, [[0]], 1)


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(POINTS, columns=list("xyz"))
    points, start = dd.from_pandas(table, 4), table[list("yxz")][:3]
    for call in (
        lambda: fit(points, start),
        lambda: k_means(points, start, 1),
        lambda: fit(points, 3).predict(pa.Table.from_pandas(start)),
    ):
        with pytest.raises(ValueError, match="another order"):
            call()
