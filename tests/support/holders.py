"""A matrix in the containers of other libraries. Each maker skips the test without its library."""

import numpy as np
from pytest import importorskip


def _fixed(matrix):
    return importorskip("pyarrow").FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def _chunked_lists(matrix):
    """Chunks that start inside their buffers, and an empty one."""
    arrow = importorskip("pyarrow")
    lists = _fixed(np.vstack([matrix[-1:], matrix])).cast(arrow.large_list(arrow.float32()))
    return arrow.chunked_array([lists[1:3], lists[:0], lists[3:]])


def _pandas_on_arrow(matrix):
    pandas = importorskip("pandas")
    return (
        importorskip("pyarrow")
        .table({"v": _fixed(matrix)})
        .to_pandas(types_mapper=pandas.ArrowDtype)
    )


def _polars_lists(matrix):
    return importorskip("polars").Series("v", matrix).arr.to_list()


VECTOR_COLUMNS = {
    "arrow array": _fixed,
    "arrow chunks": _chunked_lists,
    "arrow table": lambda m: importorskip("pyarrow").table({"v": _chunked_lists(m)}),
    "arrow batch": lambda m: importorskip("pyarrow").record_batch({"v": _fixed(m)}),
    "arrow tensors": lambda m: importorskip("pyarrow").table(
        {"v": importorskip("pyarrow").FixedShapeTensorArray.from_numpy_ndarray(m)}
    ),
    "pandas frame on arrow": _pandas_on_arrow,
    "pandas series on arrow": lambda m: _pandas_on_arrow(m)["v"],
    "pandas frame of objects": lambda m: importorskip("pandas").DataFrame({"v": list(m)}),
    "pandas series of objects": lambda m: importorskip("pandas").Series(m.tolist()),
    "numpy objects": lambda m: np.fromiter(m, object),
    "polars arrays": lambda m: importorskip("polars").Series("v", m),
    "polars lists": _polars_lists,
    "polars frame": lambda m: _polars_lists(m).to_frame(),
}


def _columns(matrix, names):
    return {name: column.copy() for name, column in zip(names, matrix.T, strict=True)}


class _OtherFrame:
    """A frame of a library that the package has never heard of."""

    def __init__(self, matrix, names):
        self.matrix, self.columns, self.shape = matrix, list(names), matrix.shape

    def __len__(self):
        return len(self.matrix)

    def __array__(self, dtype=None, copy=None):
        return self.matrix


NAMED_TABLES = {
    "pandas": lambda m, names: importorskip("pandas").DataFrame(_columns(m, names)),
    "polars": lambda m, names: importorskip("polars").DataFrame(_columns(m, names)),
    "arrow table": lambda m, names: importorskip("pyarrow").table(_columns(m, names)),
    "arrow batch": lambda m, names: importorskip("pyarrow").record_batch(_columns(m, names)),
    "xarray": lambda m, names: importorskip("xarray").DataArray(
        m, dims=("pixel", "band"), coords={"band": list(names)}
    ),
    "other": _OtherFrame,
}
