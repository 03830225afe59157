"""Every container gives the result of a clean array, and bad input a clear error."""

import array
import collections
import datetime
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, run_python
from hard_data import STRATEGY_SHAPES, case

from kmeans_fast import k_means, reference

GOOD = [[1.0, 2.0], [3.0, 4.0]]
either_argument = pytest.mark.parametrize("name", ["points", "centroids"])


def assert_refused(name, bad, error, message, iterations=1):
    """`message` has {} where the argument's name belongs."""
    arguments = {"points": GOOD, "centroids": GOOD, name: bad}
    with pytest.raises(error, match=re.escape(message.replace("{}", name))):
        k_means(**arguments, iterations=iterations)


def assert_read_as(data, rows):
    """Zero rounds hand back the start, and a centroid on every point hands back the points."""
    rows = [[float(value) for value in row] for row in rows]
    assert_same_bits(k_means(rows, data, 0), rows)
    assert_same_bits(k_means(data, rows, 1), reference.k_means(rows, rows, 1))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", "?bBhHiIqQefd")
def test_every_real_dtype_is_read_as_float_reads_it(code, order):
    dtype = np.dtype(code)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        values = [0.1, -min(float(limits.max), 1e150), limits.smallest_subnormal, 3]
    elif dtype.kind == "b":
        values = [True, False, False, True]
    else:
        limits = np.iinfo(dtype)
        values = [limits.min, limits.max, limits.max // 3, 1]
    data = np.array(values, dtype=dtype.newbyteorder(order)).reshape(2, 2)
    assert_read_as(data, data.tolist())


def test_long_doubles_are_rounded_once():
    data = np.array([[1, 2], [4, 5]], dtype=np.longdouble) / 3
    assert_read_as(data, data)


ODD_NUMBERS = [
    [Decimal("0.1"), Fraction(1, 3), 10**30 + 1],
    [True, np.float32(0.1), np.int64(2**53 + 1)],
    [np.array(2.5), np.True_, 2**64 + 2049],
]


@pytest.mark.parametrize("container", [list, tuple, lambda rows: np.array(rows, dtype=object)])
def test_any_real_number_is_read_as_float_reads_it(container):
    assert_read_as(container(ODD_NUMBERS), ODD_NUMBERS)


def test_python_ints_of_any_size_are_rounded_as_float_does():
    rows = [[2**53 + 1, -(2**63) - 1025], [2**64 + 2049, 10**149 + 1], [True, 0]]
    assert_read_as(rows, rows)


CONTAINERS = {
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "named tuples": lambda rows: [collections.namedtuple("Row", "x y")(*row) for row in rows],
    "list of arrays": lambda rows: list(np.array(rows)),
    "rows of mixed types": lambda rows: [array.array("d", rows[0]), range(3, 5)],
    "deque": collections.deque,
    "memoryview": lambda rows: memoryview(np.array(rows)),
    "matrix": lambda rows: np.array(rows).view(np.matrix),
    "masked array with nothing masked": lambda rows: np.ma.array(rows, mask=False),
    "object array of rows": lambda rows: np.fromiter(rows, dtype=object),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_of_rows_is_read(container):
    assert_read_as(CONTAINERS[container](GOOD), GOOD)


def test_a_memory_map_is_read(tmp_path):
    np.save(tmp_path / "points.npy", GOOD)
    assert_read_as(np.load(tmp_path / "points.npy", mmap_mode="r"), GOOD)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "i4"), ("i8", "u8"), ("?", "f4"), ("u1", "u1")]
)
def test_a_frame_loses_no_precision_to_a_common_dtype(library, dtypes):
    samples = {"f": [0.1, 0.7], "b": [True, False]}
    columns = [
        np.array(samples.get(np.dtype(dtype).kind) or [np.iinfo(dtype).max, 3], dtype=dtype)
        for dtype in dtypes
    ]
    frame = pytest.importorskip(library).DataFrame(dict(zip("ab", columns, strict=True)))
    assert_read_as(frame, zip(*columns, strict=True))
    result = k_means(frame, GOOD, 1)
    assert (type(result), result.dtype) == (np.ndarray, np.float64)


def test_pandas_extension_dtypes_and_repeated_names_are_read():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "a": pandas.array([2**40 + 1, 2], dtype="Int64"),
            "b": pandas.array([0.5, 1.5], dtype="Float32"),
            "c": pandas.array([True, False], dtype="boolean"),
            "d": [Decimal("0.1"), Decimal(7)],
        },
        index=[9, 4],
    ).set_axis(["a", "a", "b", "b"], axis=1)
    assert_read_as(frame, [[2**40 + 1, 0.5, 1, 0.1], [2, 1.5, 0, 7]])


def test_polars_decimals_and_128_bit_integers_are_read():
    polars = pytest.importorskip("polars")
    wide = polars.Series([2**100 + 2**47 + 1, 1], dtype=polars.Int128)
    frame = polars.DataFrame({"a": wide, "b": [Decimal("0.1"), Decimal("0.7")]})
    assert_read_as(frame, [[2**100 + 2**47 + 1, 0.1], [1, 0.7]])


BAD_SHAPES = [
    ([[1, 2], [3, 4], [5, 6, 7]], ValueError, "{}[2] has 3 coordinates, but {}[0] has 2"),
    ([[1, 2], [3]], ValueError, "{}[1] has 1 coordinate, but {}[0] has 2"),
    ([np.ones(2), np.ones(1)], ValueError, "{}[1] has 1 coordinate, but {}[0] has 2"),
    ([], ValueError, "{} is empty"),
    (np.empty((0, 2)), ValueError, "{} is empty"),
    ([[], []], ValueError, "the rows of {} have no coordinates"),
    (np.empty((2, 0)), ValueError, "the rows of {} have no coordinates"),
    ([1, 2], ValueError, "write one-dimensional points as [[1], [2], [3]]"),
    (np.arange(2.0), ValueError, "{}.reshape(-1, 1)"),
    ([[1, 2], 3], TypeError, "{}[1] is 3, not a row"),
    ([[1, 2], None], TypeError, "{}[1] is None, not a row"),
    ([[1, 2], {3, 4}], TypeError, "{}[1] is {3, 4}, not a row"),
    ([{0: 1, 1: 2}], TypeError, "{}[0] is {0: 1, 1: 2}, not a row"),
    (["12", "34"], TypeError, "{}[0] is the text '12', not a row"),
    ([b"12"], TypeError, "{}[0] is b'12', not a row"),
    (np.ones((2, 2, 2)), ValueError, "{} has 3 dimensions"),
    ([[[1], [2]]], ValueError, "{}[0][0] is a sequence"),
    ([np.ones((2, 1))], ValueError, "{}[0][0] is a sequence"),
    (None, TypeError, "{} must be a list of rows, an array or a data frame, not NoneType"),
    ("points.csv", TypeError, "{} must be a list of rows, an array or a data frame, not str"),
    (2.5, TypeError, "{} must be a list of rows"),
    (iter(GOOD), TypeError, "{} must be a list of rows"),
    ({"x": [1, 2]}, TypeError, "{} must be a list of rows"),
    (np.zeros(2, dtype="f8,f8"), TypeError, "{} is a structured array"),
    (np.array([["1", "2"]]), TypeError, "{}[0][0] is the text '1'"),
    (np.ones((2, 2), dtype=complex), TypeError, "{}[0][0] is the complex number"),
    (np.zeros((2, 2), dtype="M8[ns]"), TypeError, "{}[0][0] is a date or time"),
    (np.zeros((2, 2), dtype="m8[ns]"), TypeError, "{}[0][0] is a date or time"),
    (np.ma.masked_equal(GOOD, 3), ValueError, "{}[1][0] is masked"),
    (list(np.ma.masked_equal(GOOD, 3)), ValueError, "{}[1][0] is masked"),
]


@either_argument
@pytest.mark.parametrize(("bad", "error", "message"), BAD_SHAPES)
def test_what_is_no_table_of_numbers_is_refused(name, bad, error, message):
    assert_refused(name, bad, error, message)


BAD_VALUES = [
    (None, TypeError, "is None"),
    ("3.5", TypeError, "is the text '3.5'"),
    (b"3", TypeError, "is the text b'3'"),
    (1 + 0j, TypeError, "is the complex number"),
    (np.complex64(1), TypeError, "is the complex number"),
    (datetime.date(2020, 1, 1), TypeError, "is a date or time"),
    (np.timedelta64(1, "ns"), TypeError, "is a date or time"),
    ({1}, TypeError, "is {1}, not a number"),
    (np.ma.masked, ValueError, "is masked"),
    ([1], ValueError, "is a sequence"),
    (float("nan"), ValueError, "is NaN"),
    (Decimal("NaN"), ValueError, "is NaN"),
    (float("inf"), ValueError, "is infinity"),
    (Decimal("-Infinity"), ValueError, "is -infinity"),
    (-1e200, ValueError, "is -1e+200: magnitudes above 1e150"),
    (10**200, ValueError, "is 1e+200: magnitudes above 1e150"),
    (10**400, ValueError, "is too large for a float64: magnitudes above 1e150"),
    (Decimal("1e400"), ValueError, "is too large for a float64: magnitudes above 1e150"),
    (Fraction(10**400), ValueError, "is too large for a float64: magnitudes above 1e150"),
]


@either_argument
@pytest.mark.parametrize(("value", "error", "message"), BAD_VALUES, ids=lambda x: str(x)[:12])
def test_a_bad_value_is_named_with_its_place(name, value, error, message):
    rows = [[1, 2], [3, 4], [5, value]]
    objects = np.fromiter((item for row in rows for item in row), dtype=object).reshape(3, 2)
    for bad in (rows, objects):
        assert_refused(name, bad, error, "{}[2][1] " + message)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="long double is double here")
def test_a_long_double_beyond_float64_is_out_of_range():
    bad = np.array([[1, np.longdouble("1e400")]])
    assert_refused("points", bad, ValueError, "{}[0][1] is too large for a float64")


@either_argument
def test_values_are_checked_even_for_zero_iterations(name):
    assert_refused(name, [[1, float("nan")]], ValueError, "{}[0][1] is NaN", iterations=0)


@pytest.mark.parametrize("strategy", STRATEGY_SHAPES)
@pytest.mark.parametrize(
    ("dtype", "value"),
    [(dtype, value) for dtype in ("f8", "f4", "f2") for value in (np.nan, np.inf, -np.inf)]
    + [("f8", np.nextafter(1e150, np.inf)), ("f8", -1.7e308)],
)
def test_a_bad_value_is_found_wherever_it_lies(strategy, dtype, value):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    rows, columns = points.shape
    for row, column in [(0, 0), (17, 1), (rows // 2, columns - 1), (rows - 1, columns - 1)]:
        bad = points.astype(dtype)
        bad[row, column] = value
        with pytest.raises(ValueError, match=rf"points\[{row}\]\[{column}\] is"):
            k_means(bad, start, 1)


def test_the_first_bad_value_is_named_whichever_thread_meets_one():
    points = np.ones((300_000, 3))
    points[140_001, 2], points[150_001, 0] = np.inf, np.nan
    with pytest.raises(ValueError, match=r"points\[140001\]\[2\] is infinity"):
        k_means(points, points[:9], 5, threads=4)


def test_the_lower_limit_is_on_points_and_centroids_together():
    below = np.nextafter(1e-150, 0)
    with pytest.raises(ValueError, match=r"points and centroids.*below 1e-150"):
        k_means([[below]], [[0]], 1)
    with pytest.raises(ValueError, match=r"points and centroids.*below 1e-150"):
        k_means([[0]], [[-below]], 1)
    assert k_means([[1e-150]], [[0]], 1) == [[1e-150]]
    assert k_means([[1e-300]], [[1]], 1) == [[1e-300]]
    assert k_means([[1]], [[1e-300]], 1) == [[1.0]]
    assert k_means([[0]], [[0]], 1) == [[0.0]]


def test_widths_that_differ_are_both_given():
    message = "the rows of points have 2 coordinates, but those of centroids have 3"
    assert_refused("centroids", [[1, 2, 3]], ValueError, message)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        (["1", "2"], TypeError, "{}[0][1] (column 'b') is the text '1'"),
        ([datetime.datetime(2020, 1, 1)] * 2, TypeError, "{}[0][1] (column 'b') is a date"),
        ([[1, 2], [3, 4]], ValueError, "{}[0][1] (column 'b') is a sequence"),
        ([1.0, float("nan")], ValueError, "{}[1][1] (column 'b') is NaN"),
    ],
)
def test_a_bad_column_of_a_frame_is_named(library, column, error, message):
    frame = pytest.importorskip(library).DataFrame({"a": [1.0, 2.0], "b": column})
    assert_refused("points", frame, error, message)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("value", [1, 1.5, True])
def test_a_null_in_a_frame_is_called_missing(library, value):
    frame = pytest.importorskip(library).DataFrame({"a": [0.5, 2.5], "b": [value, None]})
    frame = frame.convert_dtypes() if library == "pandas" else frame
    assert_refused("points", frame, ValueError, "{}[1][1] (column 'b') is missing")


@pytest.mark.parametrize("name", ["iterations", "threads"])
@pytest.mark.parametrize("value", [2.5, 2.0, "2", True, np.True_, Fraction(1, 2), [2]], ids=repr)
def test_a_count_must_be_an_integer(name, value):
    with pytest.raises(TypeError, match=f"{name} must be an integer"):
        k_means(GOOD, GOOD, **{"iterations": 1, name: value})


def test_a_count_has_a_minimum():
    with pytest.raises(ValueError, match="iterations must be at least 0, not -1"):
        k_means(GOOD, GOOD, -1)
    with pytest.raises(ValueError, match="threads must be at least 1, not 0"):
        k_means(GOOD, GOOD, 1, threads=0)


def test_a_count_may_be_a_numpy_integer_or_of_any_size():
    points, start = case("blobs", (200, 2, 3))
    expected = oracle.k_means(points, start, 255)
    assert_same_bits(k_means(points, start, np.uint8(255), threads=np.int64(2)), expected)
    assert_same_bits(k_means(points, start, 10**30, threads=10**30), expected)


def test_no_optional_package_is_imported():
    printed = run_python("""
        import sys, kmeans_fast
        kmeans_fast.k_means([range(2)], [[0, 0]], 1)
        optional = {"pandas", "polars", "scipy", "sklearn", "matplotlib", "tqdm", "dask"}
        print(sorted(optional & set(sys.modules)))
    """)
    assert printed == "[]"
