"""A sequence of rows, each an object of its own, to a matrix."""

import reprlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .arguments import coordinates
from .arrays import gathered, is_plain, narrowest_exact
from .leeway import ANYTHING, GAPS, NOTHING, Leeway, gap_advice
from .limits import TOO_LARGE
from .values import Place, as_numbers, is_gap, is_sequence

RowSequence = Sequence[Any] | NDArray[Any]


def first_row_in(values: RowSequence) -> int | None:
    """The index of the first row, unless a number comes before it. Gaps are passed over."""
    for index, value in enumerate(values):
        if is_sequence(value):
            return index
        if _is_number(value) and not is_gap(value):
            break
    return None


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, str | bytes)


def is_flat(values: RowSequence) -> bool:
    """Whether `values` is meant as numbers rather than as rows."""
    return first_row_in(values) is None and any(map(_is_number, values))


def stack_rows(rows: RowSequence, place: Place, leeway: Leeway) -> NDArray[Any]:
    if _are_alike(rows):
        shape, dtype = (len(rows), len(rows[0])), narrowest_exact(rows[0].dtype)
        return gathered(shape, dtype, lambda piece: list(rows[piece]))

    first = first_row_in(rows)
    matrix = np.empty((len(rows), 1 if first is None else len(rows[first])))
    for index, row in enumerate(rows):
        own = NOTHING if leeway is None else leeway[index]
        if not is_sequence(row):
            if own < (GAPS if is_gap(row) else ANYTHING):
                advice = gap_advice(place(index)) if is_gap(row) else ""
                found = ("the text " if isinstance(row, str) else "") + reprlib.repr(row)
                raise TypeError(f"{place(index)} is {found}, not a row of coordinates{advice}")
            matrix[index] = np.nan
            continue
        if len(row) and _is_nested(row):
            raise ValueError(
                f"{place(index, 0)} is a sequence, not a number: too many dimensions; "
                "make an array, and reshape it to one row for each point"
            )
        every = np.full(len(row), own, np.uint8) if own else None
        values = as_numbers(row, partial(place, index), TOO_LARGE, every)
        if len(values) != matrix.shape[1]:
            refuse_ragged(place(index), len(values), place(first or 0), matrix.shape[1])
        matrix[index] = values
    return matrix


def _is_nested(row: Any) -> bool:
    return bool(np.ndim(row) > 1) if hasattr(row, "__array__") else is_sequence(row[0])


def _are_alike(rows: RowSequence) -> bool:
    """Whether all are vectors of one length and plain type, which numpy can stack unchecked."""
    first = rows[0]
    if type(first) is not np.ndarray or first.ndim != 1 or not is_plain(first.dtype):
        return False
    shape, dtype = first.shape, first.dtype
    return isinstance(rows, list | tuple | np.ndarray) and all(
        type(row) is np.ndarray and row.shape == shape and row.dtype == dtype for row in rows
    )


def refuse_ragged(row: str, width: int, first_row: str, first_width: int) -> NoReturn:
    raise ValueError(f"{row} has {coordinates(width)}, but {first_row} has {first_width}")
