"""Whether the points thin out between clusters, as they do between natural groups.

Real groups often overlap too much for the tests in criterion.py. But data with a single peak,
however skewed, is never thinner at a border than on both sides of it. Half of a sample is clustered
and the other half is counted, since k-means puts its borders wherever chance has left a gap.
"""

from collections.abc import Iterator
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np

from .._engine import ThreadPool
from .._input.effort import QUICK
from .._rows import Rows
from .._sources import Source
from .._start.sample import draw_sample
from .._types import Doubles, Integers

# Data with many groups has valleys between a few coarse clusters too, and those have the most rows
# to show one. With more clusters, the shapes of their cells feign valleys in any data.
_COUNTS = (2, 3, 4)
# A valley needs the borders to hold under 90% of the weight that a single peak would put there, by
# 1.75 standard errors. About 2 in 100 sets without groups pass that by chance.
_DEPTH, _STANDARD_ERRORS = 0.9, 1.75
# The width of a window, as a share of the distance between the two clusters' medians.
_WINDOW = 1 / 3
# The lighter of two clusters may be a heavy tail if it has less than this share of the weight.
_TAIL_SHARE = 0.27
# A column with more distinct values than this share of the rows is not rounded: its gaps are real.
_CONTINUOUS_SHARE = 0.9
# A cluster with fewer rows has no median to speak of.
_LEAST_ROWS = 5


class _Count(NamedTuple):
    """The weight in a window, and its variance."""

    weight: float
    variance: float

    @staticmethod
    def of(weights: Doubles) -> "_Count":
        with np.errstate(under="ignore"):
            return _Count(fsum(weights), fsum(weights * weights))


def has_valleys(source: Source, seed: int) -> bool:
    """Whether some division into a few clusters has valleys at its borders."""
    sample = draw_sample(source, _COUNTS[-1], seed, True, lambda: None)
    if len(sample.places) < 4 * _LEAST_ROWS:
        return False
    # The sample is in the order of its hashes, so these are random halves.
    halves = [
        sample._replace(places=sample.places[at::2].copy(), weights=sample.weights[at::2].copy())
        for at in (0, 1)
    ]
    searchers = [half.searcher(source) for half in halves]
    held_out = [(half.points[half.places], half.weights) for half in halves[::-1]]
    for count in _COUNTS:
        windows: list[tuple[_Count, _Count]] = []
        for searcher, (points, weights) in zip(searchers, held_out, strict=True):
            centroids = searcher.find(count, QUICK, lambda *_: None)
            windows += _windows(points, weights, centroids, source.pool)
        if _is_thinner(windows):
            return True
    return False


def _is_thinner(windows: list[tuple[_Count, _Count]]) -> bool:
    shortfall = fsum(_DEPTH * expected.weight - border.weight for border, expected in windows)
    variance = _DEPTH * fsum(count.variance for pair in windows for count in pair)
    return shortfall > _STANDARD_ERRORS * sqrt(variance)


def _windows(
    points: Rows, weights: Doubles, centroids: Doubles, pool: ThreadPool
) -> Iterator[tuple[_Count, _Count]]:
    """For each pair of neighbours, the count at their border, and the least for a single peak."""
    distances = points.all_distances(centroids, pool)
    labels = distances.argmin(axis=1)
    # numpy promises the same numbers in every version only of a generator's raw integers.
    jitter = (np.random.PCG64(0).random_raw(len(labels)) >> np.uint64(11)) / 2.0**53 - 0.5
    for pair in _neighbours(distances, labels):
        one, other = distances[:, pair[0]], distances[:, pair[1]]
        # A row's place along the line through the two centroids. The border is at 0.
        with np.errstate(under="ignore"):
            places = other - one + jitter * _rounding_step(points, centroids[list(pair)])
            # A convex part of the two cells, as the shape of any other could feign a valley.
            is_inside = np.delete(distances, pair, 1).min(1, initial=np.inf) >= one / 2 + other / 2
        sides = [np.flatnonzero(labels == cluster) for cluster in pair]
        if min(map(len, sides)) < _LEAST_ROWS:
            continue
        medians = [_median(places[rows], weights[rows]) for rows in sides]
        reach = _WINDOW * (medians[0] - medians[1]) / 2
        border, *peaks = (
            _Count.of(weights[is_inside & (np.abs(places - middle) < reach)])
            for middle in (0, *medians)
        )
        lighter = min(fsum(weights[rows]) for rows in sides)
        if len(centroids) == 2 and lighter > _TAIL_SHARE * fsum(weights):
            # Short of a heavy tail, a density stays above the geometric mean of its two sides.
            yield border, _Count(*(sqrt(a) * sqrt(b) for a, b in zip(*peaks, strict=True)))
        else:
            yield border, min(peaks)


def _neighbours(distances: Doubles, labels: Integers) -> list[tuple[int, ...]]:
    """Each cluster with the one that is second nearest to most of its rows. A pair comes once."""
    others = distances.copy()
    others[np.arange(len(labels)), labels] = np.inf
    seconds = others.argmin(axis=1)
    found = ((int(one), int(np.bincount(seconds[labels == one]).argmax())) for one in set(labels))
    return sorted({tuple(sorted(pair)) for pair in found if pair[0] != pair[1]})


def _rounding_step(points: Rows, pair: Doubles) -> float:
    """The widest gap of the column in which two centroids differ most, as a step along their line.

    Counts, ratings and flags have such gaps without any groups, so the rows are spread over it.
    """
    column = int(np.abs(pair[0] - pair[1]).argmax())
    low, high = sorted(pair[:, column].tolist())
    values = np.unique(points.column(column))
    if len(values) > _CONTINUOUS_SHARE * len(points):
        return 0.0
    gaps = np.diff(values)[(values[1:] > low) & (values[:-1] < high)]
    return float(2 * (high - low) * gaps.max(initial=0))


def _median(values: Doubles, weights: Doubles) -> float:
    order = np.argsort(values, kind="stable")
    totals = weights.take(order).cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])
