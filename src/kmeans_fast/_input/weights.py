"""Weights, to a checked vector."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array, contiguous
from .limits import non_finite
from .series import is_series, series_numbers
from .values import as_numbers, is_sequence

_FLOAT64 = np.dtype(np.float64)
_UINT64 = np.dtype(np.uint64)
_INFINITY_BITS = 0x7FF << 52
_TOO_LARGE = "a weight must be finite"


def as_weights(weights: Any, row_count: int | None, first_row: int = 0) -> NDArray[np.float64]:
    """One finite float64 from +0.0 up for each row, aligned and contiguous.

    The result may share the caller's memory. All may be zero, since one block of many may be.
    Without `row_count`, the caller checks the length.
    """
    vector: NDArray[np.float64] = weights
    clean = (
        type(weights) is np.ndarray
        and weights.dtype is _FLOAT64
        and weights.ndim == 1
        and weights.flags.carray
    )
    if not clean:
        vector = _as_vector(weights, first_row)
    if row_count is not None:
        check_weight_count(len(vector), row_count)
    # Read as integers, NaN and all that has a sign bit lie above infinity: one pass finds them.
    # argmax starts much sooner than max, but would copy an array that is read-only.
    bits = vector.view(_UINT64)
    if not len(bits) or (bits.item(bits.argmax()) if clean else int(bits.max())) < _INFINITY_BITS:
        return vector

    allowed = np.isfinite(vector) & (vector >= 0)
    if allowed.all():
        return np.abs(vector)  # Only -0.0 stood out.
    row = int(allowed.argmin())
    value = float(vector[row])
    place = f"weights[{first_row + row}]"
    if math.isfinite(value):
        raise ValueError(f"{place} is {value!r}, but a weight must not be negative")
    raise ValueError(f"{place} is {non_finite(value)}, but a weight must be finite")


def check_weight_count(count: int, row_count: int) -> None:
    if count != row_count:
        raise ValueError(f"weights has length {count}, but points has {row_count} rows")


def _as_vector(weights: Any, first_row: int) -> NDArray[np.float64]:
    def place(row: int) -> str:
        return f"weights[{first_row + row}]"

    if is_series(weights):
        return contiguous(series_numbers(weights, place, _TOO_LARGE), np.float64)
    if not is_sequence(weights):
        raise TypeError(
            f"weights must be a sequence with a number for each point, not {type(weights).__name__}"
        )
    if hasattr(weights, "__array__"):
        weights = as_array(weights)
        if weights.ndim != 1:
            raise ValueError(
                f"weights has shape {weights.shape}, but must be flat: a number for each point"
            )
    return contiguous(as_numbers(weights, place, _TOO_LARGE), np.float64)


def refuse_zero_weights() -> NoReturn:
    raise ValueError("weights are all zero, but at least one must be positive")
