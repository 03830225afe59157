"""The best way to cut sorted, weighted values into k runs.

The least error is convex in k. So some price for each run makes k runs the cheapest, and one pass
finds the cheapest cut at a price whatever k is (Aggarwal, Schieber and Tokuyama 1994).
"""

from collections.abc import Callable
from math import frexp, fsum, inf
from sys import float_info
from typing import NamedTuple

import numpy as np

from .._engine import Cutter, Spans, ThreadPool, halve_runs
from .._types import Doubles, Integers

# The total weight is scaled to this power of two: errors then use the whole range of a double, and
# leave room for a price times a count.
_WEIGHT_EXPONENT = 960
# The price is first sought among this many borders for each cluster. More cost more, and make it
# likelier that one pass over all values will do. Below the least, the trial is not worth it.
_MOST_TRIAL_BORDERS = 256
_LEAST_TRIAL_BORDERS = 16
_VALUES_PER_TRIAL_BORDER = 8


class Units(NamedTuple):
    """Powers of two that keep errors from overflowing or vanishing."""

    value_exponent: int
    weight_exponent: int

    @staticmethod
    def of(low: float, high: float, total_weight: float) -> "Units":
        return Units(-frexp(high - low)[1], _WEIGHT_EXPONENT - frexp(total_weight)[1])

    def values(self, values: Doubles) -> Doubles:
        return np.ldexp(values, self.value_exponent)

    def weights(self, weights: Doubles) -> Doubles:
        return np.maximum(np.ldexp(weights, self.weight_exponent), float_info.min)


class Cut(NamedTuple):
    borders: Integers  # from 0 to the count of values
    error: float
    price: float  # at which it is the cheapest

    @property
    def runs(self) -> int:
        return len(self.borders) - 1


class Optimum:
    """Rising values with their weights, ready to be cut into any number of runs."""

    def __init__(self, values: Doubles, weights: Doubles, units: Units, pool: ThreadPool) -> None:
        self.values, self.units = values, units
        self.spans = Spans(units.values(values), units.weights(weights), pool)

    def cut(self, clusters: int, report: Callable[[], None]) -> Cut:
        """The error is in the scaled units."""
        count = len(self.values)
        if clusters in (1, count):
            borders = np.arange(0, count + 1, count // clusters, dtype=np.int64)
            return Cut(borders, self._error(borders) if clusters == 1 else 0.0, 0.0)
        # The price is the slope of the least error. With smooth values that error falls as 1 / k²
        # and, towards the end, as a power of the values left to part.
        price = 2 * self._error(halve_runs(self.spans, clusters)) / min(clusters, count - clusters)
        trial = min(_MOST_TRIAL_BORDERS * clusters, count // _VALUES_PER_TRIAL_BORDER)
        if trial >= _LEAST_TRIAL_BORDERS * clusters:
            price = self._search(halve_runs(self.spans, trial), clusters, price, report).price
        return self._search(np.arange(count + 1, dtype=np.int64), clusters, price, report)

    def centroids(self, cut: Cut) -> Doubles:
        leads, trails = np.ldexp(self.spans.between(cut.borders).T[1:3], -self.units.value_exponent)
        firsts, lasts = self.values[cut.borders[:-1]], self.values[cut.borders[1:] - 1]
        # From the nearer end: the other may be a light outlier.
        means: Doubles = np.where(leads <= trails, firsts + leads, lasts - trails)
        return means.reshape(-1, 1)

    def _error(self, borders: Integers) -> float:
        return fsum(self.spans.between(borders)[:, 3])

    def _search(
        self, places: Integers, clusters: int, guess: float, report: Callable[[], None]
    ) -> Cut:
        """Close in on `clusters` runs from both sides. Borders lie at `places` only."""
        cutter, ends = Cutter(self.spans, places), places[[0, -1]]
        finest = 0.0 if len(places) > len(self.values) else self._error(places)
        few, many = Cut(ends, self._error(ends), inf), Cut(places, finest, 0.0)
        least_miss = inf
        while True:
            # At the price that makes both sides tie, any count between them is at least as cheap.
            is_tie = not many.price < guess < min(few.price, few.error)
            price = max(few.error - many.error, 0.0) / (many.runs - few.runs) if is_tie else guess
            found = Cut(*cutter.cut(price, report), price)
            if found.runs == clusters:
                return found
            if is_tie and not few.runs < found.runs < many.runs:
                borders = _spliced(few.borders, many.borders, clusters)
                return Cut(borders, self._error(borders), price)
            if few.runs <= found.runs < clusters:
                few = found
            elif clusters < found.runs <= many.runs:
                many = found
            # Ties always make headway, but slowly. Guesses go on while they halve the miss.
            miss, excess = abs(found.runs - clusters), found.runs / clusters
            room = (len(places) - clusters) / (len(places) - found.runs)
            is_trusted = is_tie or 2 * miss <= least_miss
            guess = price * excess * excess * excess * room * room if is_trusted else 0.0
            least_miss = min(least_miss, miss)


def _spliced(few: Integers, many: Integers, runs: int) -> Integers:
    """Two cuts are the cheapest at one price. Return a third, with a count between theirs.

    Where a run of `many` lies inside one of `few`, they can swap their remainders at no cost.
    """
    skipped = len(many) - 1 - runs
    switch = int(np.argmax(many[skipped + 1 : skipped + len(few)] <= few[1:])) + 1
    return np.concatenate([few[:switch], many[switch + skipped :]])
