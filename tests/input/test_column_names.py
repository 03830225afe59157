"""Tables that name their columns are never read in the wrong order."""

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit
from holders import NAMED_TABLES

from kmeans_fast import fit, k_means

pandas = pytest.importorskip("pandas")

POINTS = np.random.default_rng(2).normal(size=(50, 2)) * [1, 10]
START = POINTS[:3]
FRAME = pandas.DataFrame(POINTS, columns=["x", "y"])
SWAPPED = "another order than in .*: 'y', 'x' stand in place of 'x', 'y'"

each_table = pytest.mark.parametrize("table", NAMED_TABLES.values(), ids=NAMED_TABLES)


@each_table
def test_predict_refuses_other_columns(table):
    for result in (fit(table(POINTS, "xy"), 3), fit(FRAME, 3)):
        assert result.columns == ("x", "y")
        assert_same_bits(result.predict(table(POINTS, "xy")), result.labels)
        with pytest.raises(ValueError, match=SWAPPED):
            result.predict(table(POINTS, "yx"))
        with pytest.raises(ValueError, match="missing 'y'; extra 'z'"):
            result.predict(table(POINTS, "xz"))


@each_table
def test_a_start_with_other_columns_is_refused(table):
    assert_same_fit(fit(FRAME, table(START, "xy")), fit(POINTS, START))
    with pytest.raises(ValueError, match=f"columns of clusters come in {SWAPPED}"):
        fit(FRAME, table(START, "yx"))
    with pytest.raises(ValueError, match=f"columns of centroids come in {SWAPPED}"):
        k_means(table(POINTS, "xy"), table(START, "yx"), 1)
    with pytest.raises(ValueError, match="missing 'y'; extra 'z'"):
        fit(FRAME, table(START, "xz"))


def test_a_dask_frame_has_its_names_checked_too():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=2)
    with pytest.raises(ValueError, match=SWAPPED):
        fit(lazy, FRAME[["y", "x"]][:3])
    with pytest.raises(ValueError, match=SWAPPED):
        fit(FRAME, 3).predict(lazy[["y", "x"]])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_made_from_a_bare_array_is_read_by_position(library):
    bare, expected = pytest.importorskip(library).DataFrame, fit(POINTS, START)
    assert_same_fit(fit(FRAME, bare(START)), expected)
    assert_same_fit(fit(bare(POINTS), FRAME[:3]), expected)
    assert_same_fit(fit(FRAME.set_axis([1, 2], axis=1), bare(START)), expected)


def test_numbered_columns_in_another_order_are_refused():
    frame = pandas.DataFrame(POINTS)
    for points, start in ((frame, frame[[1, 0]][:3]), (frame[[1, 0]], frame[:3])):
        with pytest.raises(ValueError, match="another order"):
            fit(points, start)


def test_a_column_may_be_called_as_an_attribute_of_other_tables_is():
    names = ("column_names", "columns")
    assert fit(FRAME.set_axis(names, axis=1), 2).columns == names


@each_table
def test_nan_is_reported_with_its_column(table):
    points = POINTS.copy()
    points[7, 1] = np.nan
    with pytest.raises(ValueError, match=r"points\[7\]\[1\] \(column 'y'\) is NaN"):
        fit(table(points, "xy"), 2)
