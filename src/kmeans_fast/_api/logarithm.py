"""A logarithm with the same bits everywhere. The last bit of the C library's varies."""

import numpy as np

from .._types import Doubles

_LOG_OF_TWO = 0.6931471805599453
_ROOT_OF_HALF = 0.7071067811865476
# With these terms of the series, the rest is below 2^-55 of the sum.
_TERMS = 10


def logarithm(values: Doubles) -> Doubles:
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
