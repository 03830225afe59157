"""Columns of vectors, flat sequences, narrow types and other ways in which people hold data."""

import csv
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from checks import INTERRUPT, assert_same_bits, assert_same_fit, run_python
from holders import VECTOR_COLUMNS
from pytest import importorskip
from stored import StoredArray

from kmeans_fast import choose_k, fit, k_means
from kmeans_fast._input import arrays, as_matrix, frames, series

POINTS = np.random.default_rng(1).normal(size=(300, 4)).astype(np.float32)
NUMBERS = POINTS[:, 0].copy()
EXPECTED = fit(POINTS, 3)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for module in (arrays, frames, series):
        monkeypatch.setattr(module, "PIECE_VALUES", 170)


@pytest.mark.parametrize("hold", VECTOR_COLUMNS.values(), ids=VECTOR_COLUMNS)
def test_a_column_of_vectors_is_the_stacked_array(hold):
    result = fit(hold(POINTS), 3)
    assert_same_fit(result, EXPECTED)
    assert_same_bits(result.predict(hold(POINTS[7:])), EXPECTED.labels[7:])
    assert_same_bits(result.predict(POINTS), EXPECTED.labels)
    assert_same_bits(k_means(hold(POINTS), hold(POINTS[:3]), 2), k_means(POINTS, POINTS[:3], 2))


@pytest.mark.parametrize("name", [name for name in VECTOR_COLUMNS if "objects" not in name])
def test_vectors_in_one_buffer_are_read_without_a_loop_over_rows(name, monkeypatch):
    monkeypatch.undo()
    column, calls = VECTOR_COLUMNS[name](np.ones((20_000, 2), np.float32)), []
    as_matrix(column, "points")  # Libraries import parts of themselves on first use.
    sys.setprofile(lambda *_: calls.append(None))
    try:
        matrix = as_matrix(column, "points")
    finally:
        sys.setprofile(None)
    assert matrix.dtype == np.float32
    assert len(calls) < 10_000


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1.0], r"points\[250\] \(column 'v'\) has 1 coordinate, but points\[0\].* has 2"),
        ([], r"points\[250\] \(column 'v'\) has 0 coordinates"),
        (None, r"points\[250\] \(column 'v'\) is (missing|None)"),
        ([1.0, None], r"points\[250\]\[1\] \(column 'v'\) is (missing|None)"),
        ([1.0, np.nan], r"points\[250\]\[1\] \(column 'v'\) is NaN"),
    ],
)
def test_a_bad_vector_is_named(library, row, message):
    module = importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    with pytest.raises((TypeError, ValueError), match=message):
        fit(make({"v": [[1.0, 2.0]] * 250 + [row, [3.0, 4.0]]}), 1)


def test_vectors_beside_other_columns_get_advice():
    table = importorskip("pyarrow").table({"id": [1, 2], "v": [[1.0, 2.0], [3.0, 4.0]]})
    with pytest.raises(ValueError, match=r"must come alone, as points\['v'\]"):
        fit(table, 1)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("last", [np.float32, np.int64])
def test_a_table_of_separate_columns_is_read_in_pieces(library, last):
    module = importorskip(library)
    columns = {"a": NUMBERS, "b": POINTS[:, 1].copy(), "c": (POINTS[:, 2] * 1e9).astype(last)}
    if library == "pandas":
        table = module.DataFrame(columns, copy=False)
    else:
        table = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    assert_same_bits(as_matrix(table, "points"), np.column_stack(list(columns.values())))


def mapped(values, folder):
    np.save(folder / "flat.npy", values)
    return np.load(folder / "flat.npy", mmap_mode="r")


FLAT = {
    "list": lambda values, _: values.tolist(),
    "array": lambda values, _: values,
    "strided": lambda values, _: values.repeat(2)[::2],
    "objects": lambda values, _: values.astype(object),
    "pandas": lambda values, _: importorskip("pandas").Series(values, index=range(300, 0, -1)),
    "nullable": lambda values, _: importorskip("pandas").Series(values, dtype="Float32"),
    "polars": lambda values, _: importorskip("polars").Series(values),
    "arrow": lambda values, _: importorskip("pyarrow").chunked_array([values[:9], values[9:]]),
    "xarray": lambda values, _: importorskip("xarray").DataArray(values),
    "zarr": lambda values, _: importorskip("zarr").array(values, chunks=(70,)),
    "memmap": mapped,
}


@pytest.mark.parametrize("hold", FLAT.values(), ids=FLAT)
def test_with_a_count_a_flat_sequence_is_one_column(hold, tmp_path):
    flat, column = hold(NUMBERS, tmp_path), NUMBERS[:, None]
    result = fit(flat, 3)
    assert_same_fit(result, fit(column, 3))
    assert_same_bits(result.predict(flat), result.labels)
    assert_same_bits(choose_k(flat, [2, 3]).scores, choose_k(column, [2, 3]).scores)
    for call in (EXPECTED.predict, lambda data: k_means(data, [[0]], 1)):
        with pytest.raises(ValueError, match="points is a flat sequence"):
            call(flat)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("list", "numpy.asarray(points).reshape(-1, 1)"),
        ("arrow", "numpy.asarray(points).reshape(-1, 1)"),
        ("array", "points.reshape(-1, 1)"),
        ("pandas", "points.to_frame()"),
        ("polars", "points.to_frame()"),
    ],
)
def test_the_advice_for_a_flat_sequence_works(name, advice):
    points = FLAT[name](NUMBERS, None)
    with pytest.raises(ValueError, match="flat sequence") as refusal:
        k_means(points, [[0]], 1)
    assert advice in str(refusal.value)
    mended = eval(advice, {"numpy": np, "points": points})
    assert_same_bits(k_means(mended, [[0]], 1), k_means(NUMBERS[:, None], [[0]], 1))


def test_a_flat_sequence_has_its_faults_named_and_its_gaps_left_out():
    with pytest.raises(TypeError, match=r"points\[1\] is None, not a number"):
        fit([1, None, 3], 1)
    assert fit([None, 1, np.nan, 3], 2, weights=[0, 1, 0, 1]).labels.tolist() == [-1, 0, -1, 1]


def test_an_image_and_rows_of_text_are_told_the_next_step():
    with pytest.raises(ValueError, match=r"points\.reshape\(-1, 3\) has a row for each pixel"):
        fit(np.zeros((4, 5, 3), np.uint8), 2)
    with pytest.raises(ValueError, match="reshape"):
        fit(np.zeros((4, 5, 3)).tolist(), 2)
    for rows in (csv.reader(["1,2", "3,4"]), list(csv.reader(["1,2", "3,4"]))):
        with pytest.raises(TypeError, match=r"numpy\.array\(list\(\w+\), dtype=float\)"):
            fit(rows, 2)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4"])
def test_a_narrow_type_of_ml_dtypes_is_read_as_float32(name):
    narrow = POINTS.astype(getattr(importorskip("ml_dtypes"), name))
    assert as_matrix(narrow, "points").dtype == np.float32
    wide, weights = narrow.astype(np.float32), np.abs(NUMBERS).astype(narrow.dtype)
    expected = fit(wide, 3, weights=weights.astype(np.float32))
    assert_same_fit(fit(narrow, 3, weights=weights), expected)


class Tensor:
    """Behaves as the manual of torch.Tensor.numpy says, for a tensor that requires a gradient."""

    def __init__(self, array):
        self._array, self.shape, self.ndim = array, array.shape, array.ndim

    def __len__(self):
        return len(self._array)

    def __getitem__(self, rows):
        return Tensor(np.asarray(self._array[rows]))

    def is_floating_point(self):
        return self._array.dtype.kind not in "biu"

    def element_size(self):
        return self._array.itemsize

    def float(self):
        return Tensor(self._array.astype(np.float32))

    def numpy(self, *, force=False):
        if self._array.dtype.name == "bfloat16":
            raise TypeError("unsupported scalar type")
        if not force:
            raise RuntimeError("the tensor requires a gradient")
        return self._array

    def __array__(self, dtype=None):
        return self.numpy()


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float64"])
def test_a_tensor_is_read_whatever_its_type_or_gradient(name, monkeypatch):
    importorskip("ml_dtypes")
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    points, weights = POINTS.astype(name), np.abs(NUMBERS).astype(name)
    wide = points.astype(np.float64)
    expected = fit(wide, wide[:3], weights=weights.astype(np.float64))
    assert_same_fit(fit(Tensor(points), Tensor(points[:3]), weights=Tensor(weights)), expected)
    assert_same_bits(expected.predict([Tensor(row) for row in points]), expected.labels)


@pytest.mark.parametrize("dtype", ["Int128", "UInt128", "Decimal"])
def test_weights_may_have_a_type_that_only_polars_has(dtype):
    polars = importorskip("polars")
    counts = [2**70 + 1, 3, 0] * 100
    weights = polars.Series(counts, dtype=polars.Int128).cast(
        polars.Decimal(38, 0) if dtype == "Decimal" else getattr(polars, dtype)
    )
    assert_same_fit(fit(POINTS, 3, weights=weights), fit(POINTS, 3, weights=counts))


@pytest.mark.parametrize("megabytes", ["0.02", "512"])
def test_an_hdf5_dataset_may_have_a_row_in_each_element(megabytes, tmp_path, monkeypatch):
    h5py = importorskip("h5py")
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", megabytes)
    with h5py.File(tmp_path / "points.h5", "w") as file:
        fixed = file.create_dataset("fixed", (300,), np.dtype(("f4", (4,))), chunks=(16,))
        varying = file.create_dataset("varying", (300,), h5py.vlen_dtype(np.float32))
        fixed[...] = POINTS
        for at, row in enumerate(POINTS):
            varying[at] = row
        for dataset in (fixed, varying):
            assert_same_fit(fit(dataset, 3), EXPECTED)
            assert_same_bits(EXPECTED.predict(dataset), EXPECTED.labels)
        varying[299] = NUMBERS[:2]
        with pytest.raises(ValueError, match=r"points\[299\] has 2 coordinates"):
            fit(varying, 3)


class Rectilinear(StoredArray):
    """What zarr 3.2 shows of an array with uneven chunks, for Pythons that it does not run on."""

    shape, dtype, read_chunk_sizes = POINTS.shape, POINTS.dtype, ((10, 200, 90), (4,))

    @property
    def chunks(self):
        raise NotImplementedError

    def __getitem__(self, rows):
        return POINTS[rows]


def rectilinear_zarr():
    zarr = importorskip("zarr", minversion="3.2")
    with zarr.config.set({"array.rectilinear_chunks": True}):
        array = zarr.create_array({}, shape=(300, 4), dtype="f4", chunks=[[10, 200, 90], [1, 3]])
        array[:] = POINTS
    return array


@pytest.mark.parametrize("make", [Rectilinear, rectilinear_zarr])
@pytest.mark.parametrize("megabytes", ["0.02", "512"])
def test_chunks_may_be_uneven(make, megabytes, monkeypatch):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", megabytes)
    assert_same_fit(fit(make(), 3), EXPECTED)


def test_ctrl_c_ends_a_long_conversion():
    # A view that takes no memory, whose copy would take seconds.
    script = """
        import numpy as np
        from kmeans_fast import k_means
        points = np.broadcast_to(np.ones(768, ">f2"), (500_000, 768))
        def call(start_timer):
            start_timer()
            k_means(points, points[:2], 1)
        print(seconds_to_stop(call, 0.02))
    """
    assert float(run_python(INTERRUPT, script)) < 0.5
