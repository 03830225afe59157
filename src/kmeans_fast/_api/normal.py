"""Standard normal numbers with the same bits on every platform and numpy version.

numpy promises that only of its generators' raw integers, and the last bit of a logarithm varies
with the C library. So all here is built from operations that IEEE 754 rounds correctly.
"""

import numpy as np

from .._types import Doubles

_LOG_OF_TWO = 0.6931471805599453
_ROOT_OF_HALF = 0.7071067811865476
# With these terms of the series, the rest is below 2^-55 of the sum.
_TERMS = 10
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
        drawn = (pairs * np.sqrt(-2 * _logarithm(squares) / squares)[:, None]).ravel()[:missing]
        values[done : done + len(drawn)] = drawn
        done += len(drawn)


def _logarithm(values: Doubles) -> Doubles:
    """log(m × 2^e) = e log 2 + 2 atanh((m − 1) / (m + 1)), with m within a factor √2 of 1."""
    mantissas, exponents = np.frexp(values)
    low = mantissas < _ROOT_OF_HALF
    mantissas = mantissas * (1 + low)
    ratios = (mantissas - 1) / (mantissas + 1)
    squares = ratios * ratios
    series = np.zeros_like(values)
    for term in reversed(range(_TERMS)):
        series *= squares
        series += 1 / (2 * term + 1)
    logarithms: Doubles = (exponents - low) * _LOG_OF_TWO + 2 * ratios * series
    return logarithms
