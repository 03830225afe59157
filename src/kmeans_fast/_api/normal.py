"""Standard normal numbers with the same bits on every platform and numpy version.

numpy promises that only of its generators' raw integers, and the last bit of a logarithm varies
with the C library. So all here is built from operations that IEEE 754 rounds correctly.
"""

import numpy as np

from .._types import Doubles
from .logarithm import logarithm

# Pairs drawn at a time: trades the size of the temporaries against Python's overhead.
_BLOCK_PAIRS = 1 << 13


def fill_normal(values: Doubles, generator: np.random.PCG64) -> None:
    """Fill a vector by Marsaglia's polar method. A longer vector starts with the same numbers."""
    done = 0
    while missing := len(values) - done:
        whole = generator.random_raw(2 * min(missing, _BLOCK_PAIRS)) >> np.uint64(11)
        pairs = (whole.astype(np.float64) / (1 << 52) - 1).reshape(-1, 2)
        squares = pairs[:, 0] * pairs[:, 0] + pairs[:, 1] * pairs[:, 1]
        inside = (squares > 0) & (squares < 1)
        pairs, squares = pairs[inside], squares[inside]
        drawn = (pairs * np.sqrt(-2 * logarithm(squares) / squares)[:, None]).ravel()[:missing]
        values[done : done + len(drawn)] = drawn
        done += len(drawn)
