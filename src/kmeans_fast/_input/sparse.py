"""scipy's sparse matrices in any format, to checked rows. Only their users import scipy."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._rows import SparseRows
from .._types import Doubles, Integers, Mask
from .arguments import NoRowsError
from .arrays import contiguous, is_from, is_plain, narrowest_exact
from .limits import TOO_LARGE, check_values
from .values import as_numbers

_MOST_COLUMNS = 2**31 - 1
_PARTS = {
    **dict.fromkeys(("csr", "csc", "bsr"), ("data", "indices", "indptr")),
    "coo": ("data", "row", "col"),
    "dia": ("data", "offsets"),
    "lil": ("data", "rows"),
}


def is_sparse(data: object) -> bool:
    return is_from("scipy.sparse", "sparray", data) or is_from("scipy.sparse", "spmatrix", data)


def as_sparse_rows(matrix: Any, name: str, pool: ThreadPool) -> SparseRows:
    """A copy with the values of `matrix.toarray()`: sorted, each column once, and no zeros.

    The values are not checked for NaN or range.
    """
    starts, indices, values = _compressed(matrix, name)
    width = matrix.shape[1]
    rows, (is_out_of_range, has_repeats, has_zeros) = _taken(
        starts, indices, values, width, name, pool
    )
    if is_out_of_range:
        _check_indices(indices, width, name, "indices")
        raise ValueError(f"{name} changed while it was being read")
    if has_repeats:
        starts, indices, values = _summed(starts, indices, values, width)
        rows, (_, _, has_zeros) = _taken(starts, indices, values, width, name, pool)
    return only_entries(rows, rows.values != 0) if has_zeros else rows


def only_entries(rows: SparseRows, kept: Mask) -> SparseRows:
    starts = rows.starts - np.searchsorted(np.flatnonzero(~kept), rows.starts)
    return SparseRows(starts, rows.columns[kept], rows.values[kept], rows.shape[1])


def refuse_sparse_values(rows: SparseRows, name: str) -> NoReturn:
    """For rows in which the engine saw a value that is not allowed."""
    check_values(
        rows.values[:, None], lambda at, _: _place(name, rows.starts, rows.columns, at), None
    )
    raise AssertionError("the engine and numpy disagree on the values")


def check_structure(matrix: Any, name: str) -> None:
    """Refuse a matrix whose parts do not fit together. scipy's own code would trust them."""
    if len(matrix.shape) != 2:
        raise ValueError(
            f"{name} is a sparse array of shape {matrix.shape}, but needs two dimensions: rows "
            "and coordinates"
        )
    count, width = matrix.shape
    if width > _MOST_COLUMNS:
        raise ValueError(f"{name} has {width:,} columns, but may have at most {_MOST_COLUMNS:,}")
    for part in _PARTS.get(matrix.format, ()):
        if not isinstance(held := getattr(matrix, part), np.ndarray):
            _refuse(name, f"{part} is a {type(held).__name__}, not an array")
    if not is_plain(matrix.dtype) and matrix.dtype.kind != "f":
        raise TypeError(f"{name} is a sparse matrix of {matrix.dtype}, but needs real numbers")
    match matrix.format:
        case "csr":
            _check_compressed(matrix, name, count, width, 1)
        case "csc":
            _check_compressed(matrix, name, width, count, 1)
        case "bsr":
            block = matrix.data.shape[1:]
            if len(block) != 2 or 0 in block or count % block[0] or width % block[1]:
                _refuse(name, f"blocks of shape {block} do not tile the shape {matrix.shape}")
            _check_compressed(matrix, name, count // block[0], width // block[1], 3)
        case "coo":
            for part, limit in (("row", count), ("col", width)):
                _check_vector(getattr(matrix, part), name, part, matrix.data.size)
                _check_indices(getattr(matrix, part), limit, name, part)
            _check_dimensions(matrix.data, name, 1)
        case "dia":
            _check_dimensions(matrix.data, name, 2)
            _check_vector(matrix.offsets, name, "offsets", len(matrix.data))
            if len(np.unique(matrix.offsets)) < len(matrix.offsets):
                _refuse(name, "offsets names a diagonal twice")
        case "lil":
            _check_lists(matrix, name)


def _compressed(matrix: Any, name: str) -> tuple[Integers, NDArray[Any], NDArray[Any]]:
    """The parts of the CSR form. Entries for one place keep their order."""
    check_structure(matrix, name)
    if matrix.shape[0] == 0:
        raise NoRowsError(name, matrix.shape)
    if matrix.shape[1] == 0:
        raise ValueError(f"the rows of {name} have no coordinates")
    if matrix.format == "coo":  # Its own conversion adds up repeats in another order than toarray.
        order = np.argsort(matrix.row, kind="stable")
        starts = np.searchsorted(matrix.row[order], np.arange(matrix.shape[0] + 1))
        return starts.astype(np.int64, copy=False), matrix.col[order], matrix.data[order]
    if matrix.format == "dia":  # Its own conversion overruns its memory if an offset is huge.
        kept = (-matrix.shape[0] < matrix.offsets) & (matrix.offsets < matrix.shape[1])
        matrix = type(matrix)((matrix.data[kept], matrix.offsets[kept]), matrix.shape)
    matrix = matrix.tocsr()
    starts, indices, values = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
    _check_starts(starts, name, min(len(indices), len(values)))  # This copy can no longer change.
    return starts, indices[: starts[-1]], values[: starts[-1]]


def _taken(
    starts: Integers,
    indices: NDArray[Any],
    values: NDArray[Any],
    width: int,
    name: str,
    pool: ThreadPool,
) -> tuple[SparseRows, tuple[bool, bool, bool]]:
    numbers = as_numbers(values, lambda at: _place(name, starts, indices, at), TOO_LARGE)
    is_single = narrowest_exact(numbers.dtype) is not np.float64
    rows = SparseRows(starts, np.empty(len(values), np.int32), np.empty(len(values)), width)
    return rows, rows.take(
        contiguous(indices, np.int32 if indices.dtype == np.int32 else np.int64),
        contiguous(numbers, np.float32 if is_single else np.float64),
        pool,
    )


def _summed(
    starts: Integers, indices: NDArray[Any], values: NDArray[Any], width: int
) -> tuple[Integers, Integers, Doubles]:
    """Entries for one place are added in their order and their own type, as toarray does."""
    edges = np.arange(len(starts), dtype=np.int64) * width
    places = np.repeat(edges[:-1], np.diff(starts)) + indices.astype(np.int64)
    places, owners = np.unique(places, return_inverse=True)
    sums = np.zeros(len(places), values.dtype)
    with np.errstate(all="ignore"):  # What is out of range is refused later, with its place.
        np.add.at(sums, owners, values)
    return np.searchsorted(places, edges).astype(np.int64), places % width, sums


def _place(name: str, starts: Integers, columns: NDArray[Any], at: int) -> str:
    return f"{name}[{np.searchsorted(starts, at, side='right') - 1}][{columns[at]}]"


def _check_compressed(matrix: Any, name: str, count: int, limit: int, dimensions: int) -> None:
    _check_dimensions(matrix.data, name, dimensions)
    _check_vector(matrix.indptr, name, "indptr", count + 1)
    _check_vector(matrix.indices, name, "indices", len(matrix.data))
    _check_starts(matrix.indptr, name, len(matrix.data))
    _check_indices(matrix.indices[: matrix.indptr[-1]], limit, name, "indices")


def _check_lists(matrix: Any, name: str) -> None:
    count, width = matrix.shape
    if not matrix.rows.shape == matrix.data.shape == (count,) or not all(
        type(columns) is type(values) is list and len(columns) == len(values)
        for columns, values in zip(matrix.rows, matrix.data, strict=True)
    ):
        _refuse(name, "rows and data need a list for each row, of the same length in both")
    if len(chained := np.array([column for row in matrix.rows for column in row])):
        _check_vector(chained, name, "rows", len(chained))
        _check_indices(chained, width, name, "the chained rows")


def _check_dimensions(data: NDArray[Any], name: str, dimensions: int) -> None:
    if data.ndim != dimensions:
        _refuse(name, f"data has {data.ndim} dimensions, not {dimensions}")


def _check_vector(vector: NDArray[Any], name: str, part: str, length: int) -> None:
    if vector.dtype.kind not in "iu":
        _refuse(name, f"{part} holds {vector.dtype}, not integers")
    if vector.shape != (length,):
        _refuse(name, f"{part} has the shape {vector.shape}, not {(length,)}")


def _check_starts(starts: NDArray[Any], name: str, entries: int) -> None:
    if starts[0] != 0:
        _refuse(name, f"indptr starts at {starts[0]}, not at 0")
    if (falls := starts[1:] < starts[:-1]).any():
        at = int(falls.argmax()) + 1
        _refuse(name, f"indptr falls from {starts[at - 1]} to {starts[at]} at indptr[{at}]")
    if starts[-1] > entries:
        _refuse(name, f"indptr ends at {starts[-1]}, but there are only {entries} entries")


def _check_indices(indices: NDArray[Any], limit: int, name: str, part: str) -> None:
    if len(indices) and (int(indices.min()) < 0 or int(indices.max()) >= limit):
        at = int(indices.argmin() if indices.min() < 0 else indices.argmax())
        _refuse(name, f"{part}[{at}] is {indices[at]}, but must be from 0 to {limit - 1}")


def _refuse(name: str, fault: str) -> NoReturn:
    raise ValueError(f"{name} is a malformed sparse matrix: {fault}")
