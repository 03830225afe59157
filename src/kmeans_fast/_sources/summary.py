"""The first pass over the points: it checks them, and fixes the grid of their exact sums."""

from fractions import Fraction
from math import frexp, inf
from typing import NamedTuple

import numpy as np

from .._engine import TOTAL_EXPONENT, Grid, ThreadPool, exact_total, survey
from .._input import refuse_all_absent, refuse_zero_weights
from .._types import PRECISIONS
from .block import Block

# Whole weights up to this total are used as they are. Beyond it, digits would get too narrow.
WHOLE_WEIGHT_LIMIT = 1 << 40
# A digit must be told from the rounding constant that splits it off.
_WIDEST_DIGIT = 50
# Sums stay below 2^62, which leaves an int64 room to be rounded to a double and back.
_SUM_BITS = 62
# One digit leads if it has this many bits beyond the precision. Smaller values take a longer way.
_SPARE_BITS = 18


class WeightSummary(NamedTuple):
    total: Fraction
    largest: float
    smallest: float  # above zero
    whole: bool


class Summary(NamedTuple):
    row_count: int
    largest: float
    lowest_bit: int  # Every coordinate is a multiple of 2 to this power.
    precision: int  # the bits of the points' type
    weights: WeightSummary | None  # the user's; without them, absent rows still have weight 0
    absent_count: int = 0

    @property
    def total_weight(self) -> Fraction:
        if self.weights is None:
            return Fraction(self.row_count - self.absent_count)
        return self.weights.total

    @property
    def whole_weights(self) -> bool:
        weights = self.weights
        return weights is None or (weights.whole and weights.total < WHOLE_WEIGHT_LIMIT)

    def checked(self) -> "Summary":
        """Refuse what only the whole of the weights can show."""
        if self.absent_count and self.total_weight == 0:
            refuse_all_absent()
        if self.weights is not None:
            if self.weights.total == 0:
                refuse_zero_weights()
            rounded(self.weights.total, "the sum of weights")
        return self

    def grid(self) -> Grid:
        """Digits as wide as they can be without a sum overflowing, or as wide as needed."""
        weights = self.weights
        weight_exponent, weight_digits = 0, 1
        if weights is None or self.whole_weights:
            copies = self.row_count if weights is None else int(weights.total)
            bits = min(_SUM_BITS - copies.bit_length(), _WIDEST_DIGIT)
        else:
            # A point adds at most eight products of two digits to any digit of a sum.
            bits = (_SUM_BITS - 3 - self.row_count.bit_length()) // 2
            weight_exponent = _lowest_bit(weights.smallest, 53)
            weight_digits = -((weight_exponent - frexp(weights.largest)[1]) // bits)
        top = frexp(self.largest)[1]
        span = max(top - self.lowest_bit, 1)
        digits = -(-span // bits)
        leading = 1 if self.precision + _SPARE_BITS <= bits else min(digits, 2)
        if digits == leading and self.whole_weights:  # Narrow sums are quicker to divide.
            bits = -(-span // digits)
        exponent = max(top - digits * bits, -1074)
        weighted = weights is not None
        return Grid(bits, exponent, digits, leading, weight_exponent, weight_digits, weighted)


def exact_fraction(total: int) -> Fraction:
    """The value of a result of exact_total."""
    return Fraction(total, 1 << -TOTAL_EXPONENT)


def rounded(value: Fraction, name: str) -> float:
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} overflows a float64; rescale the points or weights") from None


def _lowest_bit(smallest: float, precision: int) -> int:
    return 1024 if smallest == inf else max(frexp(smallest)[1] - precision, -1074)


def summarise_block(block: Block, pool: ThreadPool) -> Summary:
    points, weights, _, absent, counted = block
    absent_count = 0 if absent is None else int(np.count_nonzero(absent))
    largest, smallest = block.checked_extent(pool)
    precision = PRECISIONS[points.dtype]
    lowest_bit = 0 if points.dtype.kind in "ui" else _lowest_bit(smallest, precision)
    if weights is None or counted:
        return Summary(len(points), largest, lowest_bit, precision, None, absent_count)
    heaviest, lightest = survey(weights.reshape(-1, 1), pool)
    whole = bool((weights == np.floor(weights)).all())
    weighed = WeightSummary(exact_fraction(exact_total(weights)), heaviest, lightest, whole)
    return Summary(len(points), largest, lowest_bit, precision, weighed, absent_count)


def merge_summaries(one: Summary, other: Summary) -> Summary:
    weights = None
    if one.weights is not None and other.weights is not None:
        weights = WeightSummary(
            one.weights.total + other.weights.total,
            max(one.weights.largest, other.weights.largest),
            min(one.weights.smallest, other.weights.smallest),
            one.weights.whole and other.weights.whole,
        )
    return Summary(
        one.row_count + other.row_count,
        max(one.largest, other.largest),
        min(one.lowest_bit, other.lowest_bit),
        max(one.precision, other.precision),
        weights,
        one.absent_count + other.absent_count,
    )
