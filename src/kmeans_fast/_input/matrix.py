"""Points and centroids in any container, to a matrix that the engine can read."""

import reprlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _engine
from .arguments import coordinates
from .frames import frame_values, is_frame
from .limits import TOO_LARGE
from .values import Place, as_numbers, is_sequence, unmasked

_ENGINE_DTYPES = frozenset(map(np.dtype, (np.float64, np.float32, np.uint8)))


def as_matrix(data: Any, name: str, first_row: int = 0, allow_empty: bool = False) -> NDArray[Any]:
    """`data` as an aligned, native, C-contiguous matrix of float64, float32 or uint8.

    The result may share the caller's memory. Its values are not checked for NaN or range: the
    engine does that in its first pass. Messages count rows from `first_row`. With `allow_empty`,
    no rows are no error; an empty sequence has no width, and gives the shape (0, 0).
    """
    if type(data) is np.ndarray:
        if data.ndim == 2 and data.size and data.dtype in _ENGINE_DTYPES:
            flags = data.flags
            if flags.c_contiguous and flags.aligned:
                return data
    elif type(data) is list or type(data) is tuple:
        converted: NDArray[Any] | None = _engine.rows_to_array(data)
        if converted is not None and converted.size:
            return converted

    matrix = _values(data, name, first_row)
    if len(matrix) == 0:
        if not allow_empty:
            raise ValueError(f"{name} is empty, but needs at least one row")
    elif matrix.shape[1] == 0:
        raise ValueError(f"the rows of {name} have no coordinates")
    return np.require(matrix, _narrowest_exact(matrix.dtype), ["C_CONTIGUOUS", "ALIGNED"])


def _narrowest_exact(dtype: np.dtype[Any]) -> type[np.generic]:
    if dtype.kind in "bu" and dtype.itemsize == 1:
        return np.uint8
    if dtype.itemsize <= (4 if dtype.kind == "f" else 2):
        return np.float32
    return np.float64


def _values(data: Any, name: str, first_row: int) -> NDArray[Any]:
    """A two-dimensional array of real numbers, in any plain dtype and layout."""

    def place(row: int, *columns: int) -> str:
        return f"{name}[{first_row + row}]" + "".join(f"[{column}]" for column in columns)

    if is_frame(data):
        return frame_values(data, name, first_row)
    if hasattr(type(data), "nnz"):
        raise TypeError(f"{name} is a sparse matrix; pass a dense one, such as {name}.toarray()")
    if isinstance(data, Sequence) and not isinstance(data, str | bytes | bytearray | memoryview):
        return _from_rows(data, name, place)

    array = np.asanyarray(data)
    if array.ndim == 0:
        raise TypeError(
            f"{name} must be a list of rows, an array or a data frame, not {type(data).__name__}"
        )
    if array.dtype.names is not None:
        raise TypeError(
            f"{name} is a structured array; convert it with "
            "numpy.lib.recfunctions.structured_to_unstructured"
        )
    if array.ndim == 1:  # Either rows held as objects, or a mistake that this call words.
        return _from_rows(unmasked(array, place), name, place)
    if array.ndim > 2:
        raise ValueError(
            f"{name} has {array.ndim} dimensions (shape {array.shape}), but needs two: "
            "rows and coordinates"
        )
    return as_numbers(array, place, TOO_LARGE)


def _from_rows(rows: Sequence[Any] | NDArray[Any], name: str, place: Place) -> NDArray[Any]:
    matrix = np.empty((0, 0))
    for index, row in enumerate(rows):
        if not is_sequence(row):
            if index == 0 and hasattr(row, "__float__") and not isinstance(row, str | bytes):
                raise ValueError(
                    f"{name} is a flat sequence, but needs rows of coordinates: write "
                    f"one-dimensional points as [[1], [2], [3]] or {name}.reshape(-1, 1), "
                    "and a single point as [[1, 2, 3]]"
                )
            found = f"the text {reprlib.repr(row)}" if isinstance(row, str) else reprlib.repr(row)
            raise TypeError(f"{place(index)} is {found}, not a row of coordinates")
        values = as_numbers(row, partial(place, index), TOO_LARGE)
        if values.ndim != 1:
            raise ValueError(f"{place(index, 0)} is a sequence, not a number: too many dimensions")
        if index == 0:
            matrix = np.empty((len(rows), len(values)))
        elif len(values) != matrix.shape[1]:
            raise ValueError(
                f"{place(index)} has {coordinates(len(values))}, "
                f"but {place(0)} has {matrix.shape[1]}"
            )
        matrix[index] = values
    return matrix
