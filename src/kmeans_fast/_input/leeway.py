"""What each row may hold that would otherwise be refused. Such a value is read as NaN."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._types import Mask

NOTHING = 0
GAPS = 1  # NaN, None, and masked or null values: any row under missing="skip"
ANYTHING = 2  # also infinity, text and the like: a row of weight 0

# One of those for each row, or None if no row has any leeway.
Leeway: TypeAlias = NDArray[np.uint8] | None


def leeway_of(weightless: Mask | None, skips_missing: bool, count: int) -> Leeway:
    least = np.uint8(GAPS if skips_missing else NOTHING)
    if weightless is None:
        return np.broadcast_to(least, count) if skips_missing else None
    return np.where(weightless, np.uint8(ANYTHING), least)


def gap_advice(place: str) -> str:
    """The end of a message about a missing value. Only points can be skipped."""
    if not place.startswith("points["):
        return ""
    return '; with missing="skip", fit, choose_k, predict and nearest give such rows the label -1'
