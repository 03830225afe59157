"""Whether a count of clusters stands out: the inertia bends there, and the clusters lie apart.

Neither is enough. The inertia of a uniform square bends at 4, and well-parted clusters stay apart
when one of them is cut in two. All arithmetic is exact or correctly rounded, in a fixed order.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from math import fsum, sqrt
from operator import add
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool, all_distances, exact_total
from .._input.arrays import row_pieces
from .._refine import Lloyd
from .._sources import Block
from .._sources.summary import exact_fraction
from .._types import Doubles, Labels
from .logarithm import logarithm

# A step is compared with the steepest of this many after it. One alone may be flat by chance.
STEPS_AHEAD = 3
# Lower values of the next three find fainter clusters, and more in noise. They were set together on
# generated data, for one false answer in 100 shapeless sets or fewer.
LEAST_BEND = 1.5
_STANDARD_ERRORS = 2.5
# k-means cuts where chance left a gap, which adds up to this over a pair's rows to its log ratio.
_CHANCE_GAP = 2.0
# log 1.1. The hexagons that k-means makes of a uniform plane have a ratio of √1.2, just below.
_LEAST_LOG_RATIO = 0.0953
# The standard deviation of the log ratio of n uniform rows is √(8/15 / n), to first order.
_LOG_RATIO_VARIANCE = 8 / 15
# One pair neither vetoes nor carries the others: its ratio counts as within these.
_RATIO_RANGE = (0.5, 1000.0)
# Copies of a row say little more than the row about where the gaps are. Counting more of them finds
# fainter clusters in rounded data, and more in weighted noise.
_MOST_COPIES = 4
# Where rows repeat, clusters of fewer unequal rows than this are parted by the steps of rounding.
_LEAST_VALUES = 3
_MOST_ROWS = Fraction(1 << 100)  # Larger sizes change nothing, and could overflow.
# Margins are cut at this many gaps, and raised by as much, since exact sums take no negative terms.
_FARTHEST = 64

_Totals: TypeAlias = NDArray[Any]  # of Python's integers, as exact_total gives them


def log_steps(counts: Sequence[int]) -> Doubles:
    """Per such step, the inertia of shapeless data in a few columns falls evenly."""
    return np.diff(logarithm(np.array(counts, np.float64)))


def root_steps(counts: Sequence[int]) -> Doubles:
    """Halfway to plain steps, per which noise in very many columns falls evenly.

    Where no count stands out, these rank the counts of real data best. Logarithms favour the last.
    """
    return np.diff(np.sqrt(np.array(counts, np.float64)))


def bends(counts: Sequence[int], inertias: Sequence[Fraction], steps: Doubles) -> list[float]:
    """For each count, how fast the inertia fell up to it, over how fast it falls afterwards.

    Both are per step between the counts: first the fall of the inertia's logarithm, then the fall
    as a share of what is left. The first and last count get 0.
    """
    if len(counts) < 3 or not inertias[0]:
        return [0.0] * len(counts)
    # In this unit nothing overflows, whatever the points and weights.
    unit = max(inertias)
    shares = np.array([max(float(inertia / unit), 1e-290) for inertia in inertias])
    before = (logarithm(shares[:-1] / shares[1:]) / steps).tolist()
    falls = (-np.diff(shares) / steps).tolist()
    found = [0.0] * len(counts)
    for at in range(1, len(counts) - 1):
        if (after := max(falls[at : at + STEPS_AHEAD]) / float(shares[at])) > 0:
            found[at] = max(before[at - 1], 0.0) / after
    return found


def scores(sharp: Sequence[float | None], faint: Sequence[float]) -> list[float]:
    """For rising counts: from the `sharp` bends of those that stand out, a score above 1; for the
    others, one below 1 from their `faint` bends.

    A level gives way to a finer one that passes the least bend by at least the root of its factor.
    Otherwise a small group, the last to be split off, would be lost for its small gain.
    """
    found, finer = [], LEAST_BEND
    for bend, otherwise in zip(reversed(sharp), reversed(faint), strict=True):
        if bend is None:
            found.append(otherwise / (1 + otherwise))
        elif bend * LEAST_BEND > finer * finer:
            found.append(finer := bend)
        else:
            found.append(min(bend, sqrt(LEAST_BEND * finer)))
    return found[::-1]


def lie_apart(lloyd: Lloyd, unequal: int | None) -> bool:
    """Whether clusters lie farther from their nearest neighbours than pieces of one shape would.

    Cut uniform data anywhere. Along the line through the two means, their gap is √3 times the sum
    of the two standard deviations; data that thins out from a peak gives less. So the gap over
    that is a pair's ratio, and the clusters' is the geometric mean over the pairs.

    `unequal` is the count of unequal rows, or None if they are too many for copies to matter.
    """
    means = lloyd.means()
    counted = lloyd.run.fold(partial(_count_rows, len(means)), add)
    observed = exact_fraction(counted.sum())

    if unequal and observed >= 2 * unequal and unequal < _LEAST_VALUES * len(means):
        return False

    def sizes_within(most: int | None) -> Doubles:
        worth = 1 if most is None else min(Fraction(1), most / observed)
        return np.array(
            [float(min(worth * exact_fraction(total), _MOST_ROWS)) for total in counted]
        )

    sizes = sizes_within(unequal and _MOST_COPIES * unequal)
    # Without one row and its copies, a mean moves away from that row by this factor.
    stretches = 1 + 1 / np.maximum(sizes_within(unequal) - 1, 1)
    # A lone row has no spread to judge by.
    pairs = [pair for pair in _neighbours(means, lloyd.source.pool) if sizes[list(pair)].min() > 1]
    if not pairs:
        return False
    sides = np.array([side for pair in pairs for side in (pair, pair[::-1])])
    totals = lloyd.run.fold(partial(_margin_totals, means, stretches, sides), add)
    sizes = sizes[sides[:, 0]]
    middles, variances = np.array([_mean_and_variance(*side) for side in totals]).T
    deviations = np.sqrt(variances * sizes / (sizes - 1))
    gaps, widths = middles[::2] + middles[1::2], sqrt(3) * (deviations[::2] + deviations[1::2])
    ratios = np.clip(gaps / np.maximum(widths, 1e-9), *_RATIO_RANGE)
    rows = 4 / (1 / (sizes[::2] - 1) + 1 / (sizes[1::2] - 1))  # of two equal clusters as certain
    mean = fsum(rows * logarithm(ratios) - _CHANCE_GAP) / fsum(rows)
    return mean > max(_LEAST_LOG_RATIO, _STANDARD_ERRORS * sqrt(_LOG_RATIO_VARIANCE / fsum(rows)))


def _neighbours(means: Doubles, pool: ThreadPool) -> list[tuple[int, int]]:
    """Each mean with the nearest that differs from it; a pair comes once."""
    pairs = set()
    for piece in row_pieces((len(means), len(means))):
        distances = all_distances(means[piece], means, pool)
        distances[distances == 0] = np.inf
        for one, row in enumerate(distances, piece.start):
            if row[other := int(row.argmin())] < np.inf:
                pairs.add((min(one, other), max(one, other)))
    return sorted(pairs)


def _rows_by_cluster(labels: Labels, count: int) -> list[NDArray[np.intp]]:
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def _count_rows(count: int, block: Block, labels: Labels, pool: ThreadPool) -> _Totals:
    """A weight counts as this many rows, but as one at least: shares of 1 are no sample size."""
    weights = np.ones(len(labels)) if block.weights is None else block.weights
    counted = np.maximum(weights, weights > 0)
    return np.array(
        [exact_total(counted[rows]) for rows in _rows_by_cluster(labels, count)], object
    )


def _margin_totals(
    means: Doubles,
    stretches: Doubles,
    sides: NDArray[Any],
    block: Block,
    labels: Labels,
    pool: ThreadPool,
) -> _Totals:
    """For each (cluster, neighbour), the sums of the powers 0, 1 and 2 of the cluster's margins.

    A row's margin is its squared distance to the neighbour's mean less that to its own, which is
    its place along their line. Its own mean is taken without it: in many columns, a row's pull on
    that mean would open a gap in any data.
    """
    totals = np.zeros((len(sides), 3), object)
    for cluster, members in enumerate(_rows_by_cluster(labels, len(means))):
        if not len(places := np.flatnonzero(sides[:, 0] == cluster)):
            continue
        centres = means[[cluster, *sides[places, 1]]]
        gaps = all_distances(centres[1:], centres[:1], pool)
        stretch = stretches[cluster]
        ready = block.points.prepared(centres, pool)
        for piece in row_pieces((len(members), max(len(centres), block.points.values_per_row))):
            rows = members[piece]
            weights = np.ones(len(rows)) if block.weights is None else block.weights[rows]
            distances = np.ascontiguousarray(block.points[rows].all_distances(ready, pool).T)
            with np.errstate(over="ignore", under="ignore"):
                margins = (distances[1:] - stretch * stretch * distances[0]) / gaps
            totals[places, 0] += exact_total(weights)
            margins = np.clip(margins, -_FARTHEST, _FARTHEST) + _FARTHEST
            for place, raised in zip(places, margins, strict=True):
                totals[place, 1] += exact_total(raised, weights)
                totals[place, 2] += exact_total(raised * raised, weights)
    return totals


def _mean_and_variance(weight: int, first: int, second: int) -> tuple[float, float]:
    return first / weight - _FARTHEST, max(second * weight - first * first, 0) / (weight * weight)
