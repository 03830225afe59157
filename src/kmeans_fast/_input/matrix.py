"""Points and centroids in any container, to a matrix that the engine can read."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _engine
from .._types import PRECISIONS, Mask
from .arguments import FlatRowsError, NoRowsError
from .arrays import as_array, contiguous, is_plain, narrowest_exact
from .frames import frame_values, is_frame
from .leeway import Leeway, leeway_of
from .limits import LARGEST, TOO_LARGE, check_values
from .names import column_names
from .rows import is_flat, stack_rows
from .series import holds_vectors, is_series, series_numbers, series_vectors
from .values import Place, as_numbers, unmasked
from .weights import check_weight_count


def as_matrix(
    data: Any,
    name: str,
    first_row: int = 0,
    flat: bool = False,
    weightless: Mask | None = None,
    skips_missing: bool = False,
) -> NDArray[Any]:
    """`data` as an aligned, native, C-contiguous matrix of a type that the engine reads.

    The result may share the caller's memory. Unless the columns have names, its values are not
    checked for NaN or range: the engine does that in its first pass. Messages count rows from
    `first_row`. With `flat`, a flat sequence of numbers is one column. The last two arguments give
    the rows their leeway.
    """
    if type(data) is np.ndarray:
        if data.ndim == 2 and data.size and data.dtype in PRECISIONS:
            flags = data.flags
            if flags.c_contiguous and flags.aligned:
                return data
    elif type(data) is list or type(data) is tuple:
        converted: NDArray[Any] | None = _engine.rows_to_array(data)
        if converted is not None and converted.size:
            return converted

    return _converted(data, name, first_row, flat, weightless, skips_missing)


def _converted(
    data: Any, name: str, first_row: int, flat: bool, weightless: Mask | None, skips_missing: bool
) -> NDArray[Any]:
    def place(row: int, *columns: int) -> str:
        return f"{name}[{first_row + row}]" + "".join(f"[{column}]" for column in columns)

    container = _container(data, name)
    if len(container) == 0:
        raise NoRowsError(name, getattr(container, "shape", ()))
    leeway = leeway_of(weightless, skips_missing, len(container))
    matrix = _values(container, name, place, flat, leeway)
    if matrix.shape[1] == 0:
        raise ValueError(f"the rows of {name} have no coordinates")
    matrix = contiguous(matrix, narrowest_exact(matrix.dtype))

    # The engine's own pass would find the same value, but knows no names.
    labels = column_names(data)
    if labels and _engine.survey(matrix, _engine.ThreadPool(1))[0] > LARGEST:
        each = labels * matrix.shape[1] if len(labels) == 1 else labels
        check_values(matrix, lambda row, at: f"{place(row, at)} (column {each[at]!r})", leeway)
    return matrix


def _container(data: Any, name: str) -> Any:
    """`data` as a frame, a series, a sequence, or an array of one or two dimensions."""
    if is_frame(data) or is_series(data):
        return data
    if hasattr(type(data), "nnz"):
        raise TypeError(f"{name} is a sparse matrix; pass a dense one, such as {name}.toarray()")
    if isinstance(data, Sequence) and not isinstance(data, str | bytes | bytearray | memoryview):
        return data

    array = as_array(data)
    if array.ndim == 0:
        problem = f"{name} must be a list of rows, an array or a data frame"
        advice = f"; convert it with numpy.array(list({name}), dtype=float)"
        raise TypeError(
            f"{problem}, not {type(data).__name__}{advice if isinstance(data, Iterator) else ''}"
        )
    if array.dtype.names is not None:
        raise TypeError(
            f"{name} is a structured array; convert it with "
            "numpy.lib.recfunctions.structured_to_unstructured"
        )
    if array.ndim > 2:
        raise ValueError(
            f"{name} has {array.ndim} dimensions (shape {array.shape}), but needs two: rows and "
            f"coordinates. As a numpy array, {name}.reshape(-1, {array.shape[-1]}) has a row for "
            f"each pixel of an image, and {name}.reshape({len(array)}, -1) one for each image of "
            "a stack"
        )
    return array


def _values(data: Any, name: str, place: Place, flat: bool, leeway: Leeway) -> NDArray[Any]:
    """A two-dimensional array of real numbers, in any plain dtype and layout."""
    if leeway is not None:
        check_weight_count(len(leeway), len(data))
    if is_frame(data):
        return frame_values(data, name, place, leeway)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return as_numbers(data, place, TOO_LARGE, leeway)

    if is_series(data):
        if holds_vectors(data):
            return series_vectors(data, place, leeway)
        column = series_numbers(data, place, TOO_LARGE, leeway)
    elif isinstance(data, np.ndarray) and is_plain(data.dtype):
        column = unmasked(data, place, leeway)
    else:
        if isinstance(data, np.ndarray):
            data = unmasked(data, place, leeway)
        if not is_flat(data):
            return stack_rows(data, place, leeway)
        if not flat:
            _refuse_flat(data, name)
        column = as_numbers(data, place, TOO_LARGE, leeway)
    if not flat:
        _refuse_flat(data, name)
    return column[:, None]


def _refuse_flat(data: Any, name: str) -> NoReturn:
    if hasattr(data, "to_frame"):
        column = f"{name}.to_frame()"
    elif isinstance(data, np.ndarray):  # It may stand in for, or be a slice of, another library's.
        column = f"{name}.reshape(-1, 1) for a numpy array, or {name}.to_frame() for a series"
    else:
        column = f"numpy.asarray({name}).reshape(-1, 1)"
    raise FlatRowsError(
        f"{name} is a flat sequence, but needs rows of coordinates: write one-dimensional points "
        f"as [[1], [2], [3]] or {column}, and a single point as [[1, 2, 3]]"
    )
