"""The range of coordinates. The engine scans the values; these functions explain what it saw."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

LARGEST = 1e150
SMALLEST = 1e-150
TOO_LARGE = "magnitudes above 1e150 are refused, as their squares would overflow; rescale the data"

# Values searched at a time: trades the size of the temporaries against Python's overhead.
_BLOCK_VALUES = 1 << 16


def refuse_values(matrix: NDArray[Any], name: str, first_row: int = 0) -> NoReturn:
    """Raise for the first value of `matrix` that is NaN, infinite or too large."""
    width = matrix.shape[1]
    for start in range(0, matrix.size, _BLOCK_VALUES):
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN is no news.
            block = matrix.flat[start : start + _BLOCK_VALUES].astype(np.float64)
            allowed = np.abs(block) <= LARGEST
        if allowed.all():
            continue
        offset = int(allowed.argmin())
        row, column = divmod(start + offset, width)
        place, value = f"{name}[{first_row + row}][{column}]", float(block[offset])
        if math.isfinite(value):
            raise ValueError(f"{place} is {value!r}: {TOO_LARGE}")
        raise ValueError(f"{place} is {non_finite(value)}, but every coordinate must be finite")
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
