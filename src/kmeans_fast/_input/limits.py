"""The range of coordinates. The engine scans the values; these functions explain what it saw."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._types import Mask
from .arrays import row_pieces
from .leeway import ANYTHING, Leeway, gap_advice

LARGEST = 1e150
SMALLEST = 1e-150
TOO_LARGE = "magnitudes above 1e150 are refused, as their squares would overflow; rescale the data"


def is_allowed(values: NDArray[Any]) -> NDArray[np.bool_]:
    """For each value of a type that the engine reads, whether it is finite and within range."""
    with np.errstate(invalid="ignore"):  # A signalling NaN is no news.
        return np.asarray(
            np.abs(values) <= LARGEST if values.itemsize == 8 else np.isfinite(values)
        )


def excused_rows(matrix: NDArray[Any], leeway: NDArray[np.uint8]) -> Mask:
    """The rows that have a value which is not allowed, but which their leeway covers."""
    found = np.zeros(len(matrix), bool)
    for rows in row_pieces(matrix.shape):
        places = rows.start + np.flatnonzero(leeway[rows])
        values = matrix.take(places, axis=0)
        is_bad, has_gap = ~is_allowed(values).all(axis=1), np.isnan(values).any(axis=1)
        found[places] = has_gap | (is_bad & (leeway.take(places) == ANYTHING))
    return found


def check_values(matrix: NDArray[Any], place: Callable[[int, int], str], leeway: Leeway) -> None:
    """Raise for the first value that is NaN, infinite or too large, outside the excused rows."""
    for rows in row_pieces(matrix.shape):
        allowed = is_allowed(matrix[rows])
        if leeway is not None:
            allowed[excused_rows(matrix[rows], leeway[rows])] = True
        if allowed.all():
            continue
        row, column = divmod(rows.start * matrix.shape[1] + int(allowed.argmin()), matrix.shape[1])
        where, value = place(row, column), float(matrix[row, column])
        if math.isfinite(value):
            raise ValueError(f"{where} is {value!r}: {TOO_LARGE}")
        advice = gap_advice(where) if math.isnan(value) else ""
        raise ValueError(
            f"{where} is {non_finite(value)}, but every coordinate must be finite{advice}"
        )


def refuse_values(matrix: NDArray[Any], name: str, first_row: int = 0) -> NoReturn:
    """For a matrix in which the engine saw a value that is not allowed."""
    check_values(matrix, lambda row, column: f"{name}[{first_row + row}][{column}]", None)
    raise ValueError(f"{name} changed while it was being read")


def non_finite(value: float) -> str:
    return "NaN" if math.isnan(value) else "infinity" if value > 0 else "-infinity"


def check_not_vanishing(largest: float) -> None:
    """Apply the lower limit to the largest magnitude of points and centroids together."""
    if 0.0 < largest < SMALLEST:
        raise ValueError(
            f"the largest magnitude in points and centroids is {float(largest)!r}: data wholly "
            "below 1e-150 is refused, as its squares would vanish; rescale the data"
        )


def refuse_zero_row(name: str, row: int) -> NoReturn:
    raise ValueError(f"{name}[{row}] is all zero, so it has no direction for metric='cosine'")


def refuse_all_absent() -> NoReturn:
    raise ValueError(
        "points has no row to cluster: each one has weight 0, was skipped for a missing value or, "
        "under metric='cosine', is all zero"
    )


def refuse_too_few(distinct: int, clusters: int) -> NoReturn:
    raise TooFewPointsError(
        f"clusters is {clusters}, but points has only {distinct} distinct "
        + ("row" if distinct == 1 else "rows"),
        distinct,
    )


class TooFewPointsError(ValueError):
    """Carries the count of distinct rows, for callers that go on with fewer clusters."""

    def __init__(self, message: str, distinct: int) -> None:
        super().__init__(message, distinct)
        self.distinct = distinct

    def __str__(self) -> str:
        return str(self.args[0])
