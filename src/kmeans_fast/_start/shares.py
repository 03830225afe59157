"""Weights as the search takes them."""

from math import frexp

import numpy as np

from .._types import Doubles, Integers

# Lighter rows are raised to this share of the total, which keeps the search clear of underflow.
_LEAST_SHARE = 1e-200


def scaled(values: Doubles | float, exponents: Integers | int) -> Doubles:
    """values × 2^exponents. On Windows, ldexp takes only 32-bit exponents before numpy 2."""
    products: Doubles = np.ldexp(values, np.asarray(exponents, np.int32))
    return products


def as_shares(weights: Doubles, total: float) -> Doubles:
    """Scaled by a power of two, so that they add up to about 1."""
    with np.errstate(under="ignore"):
        shares: Doubles = np.maximum(np.ldexp(weights, -frexp(total)[1]), _LEAST_SHARE)
    return shares
