"""Names for the kinds of array that pass between the modules. All are contiguous."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The types that the engine reads where they lie, with the significant bits of each.
PRECISIONS: dict[np.dtype[Any], int] = {
    np.dtype(np.float64): 53,
    np.dtype(np.float32): 24,
    np.dtype(np.float16): 11,
    np.dtype(np.uint8): 8,
    np.dtype(np.int8): 8,
}

Matrix: TypeAlias = NDArray[Any]  # of one of those
Doubles: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.int64]
Hashes: TypeAlias = NDArray[np.uint64]
Mask: TypeAlias = NDArray[np.bool_]
