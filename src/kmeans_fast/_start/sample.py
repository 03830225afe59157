"""The weighted rows that the search runs on: all distinct rows if they are few, else a draw.

The sample is the same for any order or chunking of the rows, and for a weight as for copies. Its
own order is that of the hashes, so the search may use positions and rounded sums freely.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from operator import add
from random import Random
from typing import NamedTuple

import numpy as np

from .._engine import Team, exact_total
from .._sources import Block, Source, SparseRows
from .._sources.summary import exact_fraction
from .._types import Doubles, Hashes, Integers
from .kept import Kept, measure, nearest_centroids, take
from .rows import DistinctRows, Scales, distinct_rows, lowest_rows, merge_rows
from .seeding import seed_centroids

# More rows find slightly better centroids, in more time. Rows are added while a round on the sample
# costs less than _ROUND_COST, counted in multiplications.
_LEAST_ROWS_PER_CLUSTER = 128
_MOST_ROWS_PER_CLUSTER = 4096
_MOST_CHEAP_ROWS = 1 << 17
_ROUND_COST = 1 << 29
# The pilot only has to tell ordinary rows from remote ones.
_PILOT_ROWS_PER_CLUSTER = 16
# Bits of the hash that one pass resolves. More make larger histograms; fewer, more passes.
_FIRST_BITS = 20
_LATER_BITS = 4
# The weights of a draw are rounded to whole numbers of this many to a unit of mass.
_WEIGHT_STEPS = 16


class Sample(NamedTuple):
    points: Kept
    weights: Doubles  # whole and positive
    complete: bool  # whether it has every distinct row


def sample_size(clusters: int, width: int) -> int:
    cheap = min(_ROUND_COST // (clusters * (width + 4)), _MOST_CHEAP_ROWS)
    most = _MOST_ROWS_PER_CLUSTER * max(clusters, 4)
    return max(_LEAST_ROWS_PER_CLUSTER * clusters, min(cheap, most))


def draw_sample(
    source: Source,
    scales: Scales,
    clusters: int,
    random: Random,
    report: Callable[[], None],
) -> Sample:
    """`report` is called before each pass over the points."""
    size = sample_size(clusters, source.width)
    limit = min(size, source.summary.row_count) + 1
    report()
    lowest = _gather(source, partial(lowest_rows, scales, limit), limit)
    if len(lowest.hashes) <= size:
        return Sample(lowest.points, lowest.masses.astype(np.float64), True)

    # A uniform draw would miss small, remote clusters. Against some rough centroids, their rows
    # stand out as far away or as members of a small cluster, and are drawn more often.
    pilot = lowest.first(_PILOT_ROWS_PER_CLUSTER * clusters)
    rough = seed_centroids(
        pilot.points, pilot.masses.astype(np.float64), clusters, random, source.team
    )
    report()
    error, sizes = source.fold(partial(_error_and_sizes, scales, rough), _add_pairs)
    importance = _Importance.of(scales, rough, exact_fraction(error), sizes)
    return _draw(source, source.summary.row_count, importance, size, random, report)


def _gather(
    source: Source, pick: Callable[[Block, Team], DistinctRows], limit: int | None = None
) -> DistinctRows:
    """The first `limit` of the rows picked from all blocks."""

    def pick_sparse(block: Block, team: Team) -> DistinctRows:
        hashes, masses, points = pick(block, team)
        return DistinctRows(hashes, masses, SparseRows.of(points[:]))

    merge: Callable[[DistinctRows, DistinctRows], DistinctRows] = partial(merge_rows, limit=limit)
    return source.fold(pick_sparse if source.is_sparse else pick, merge)


def _error_and_sizes(
    scales: Scales, centroids: Doubles, block: Block, team: Team
) -> tuple[int, Integers]:
    labels, masses = nearest_centroids(block.points, centroids, team), scales.masses(block)
    distances = measure(block.points, labels, centroids, team)
    sizes = np.zeros(len(centroids), np.int64)
    np.add.at(sizes, labels, masses)
    return exact_total(distances, masses.astype(np.float64)), sizes


def _add_pairs(one: tuple[int, Integers], other: tuple[int, Integers]) -> tuple[int, Integers]:
    return one[0] + other[0], one[1] + other[1]


@dataclass(frozen=True)
class _Importance:
    """A row's sensitivity (Bachem, Lucic and Krause 2017), as a power of two from 2 up."""

    scales: Scales
    centroids: Doubles
    mean_distance: float
    rarities: Doubles  # for each cluster, the mean size over its own
    steps: int  # levels of importance below the ordinary

    @staticmethod
    def of(scales: Scales, centroids: Doubles, error: Fraction, sizes: Integers) -> "_Importance":
        total, count = int(sizes.sum()), len(sizes)
        mean_distance = max(float(error / total), 1e-320)
        rarities = total / count / np.maximum(sizes, 1)
        return _Importance(scales, centroids, mean_distance, rarities, 16)

    def levels(self, points: Kept, team: Team) -> Integers:
        labels = nearest_centroids(points, self.centroids, team)
        distances = measure(points, labels, self.centroids, team)
        with np.errstate(over="ignore", under="ignore"):
            sensitivity = distances / self.mean_distance + self.rarities[labels]
            # Only a row without weight can reach the upper limit.
            levels: Integers = np.frexp(np.clip(sensitivity * self.steps, 1, 2.0**50))[1]
        return levels


class _Buckets(NamedTuple):
    """The rows whose hash starts with one of the sorted `prefixes`, of `bits` bits each."""

    prefixes: Hashes
    bits: int

    def members(self, block: Block, importance: _Importance, team: Team) -> tuple[Block, Hashes]:
        hashes = importance.scales.hashes(block, team)
        if self.bits == 0:
            return block, hashes
        inside = np.isin(
            (hashes >> np.uint64(64 - self.bits)).view(np.int64), self.prefixes.view(np.int64)
        )
        weights = None if block.weights is None else block.weights[inside]
        return Block(block.points[inside], weights, block.first_row), hashes[inside]


def _histogram(
    importance: _Importance, buckets: _Buckets, bits: int, block: Block, team: Team
) -> Integers:
    """Mass × importance in each bucket, split by the next `bits` of the hash."""
    block, hashes = buckets.members(block, importance, team)
    places = (hashes >> np.uint64(64 - buckets.bits - bits)).view(np.int64) & ((1 << bits) - 1)
    if buckets.bits:
        places += np.searchsorted(buckets.prefixes, hashes >> np.uint64(64 - buckets.bits)) << bits
    totals = np.zeros(len(buckets.prefixes) << bits, np.int64)
    np.add.at(
        totals, places, importance.scales.masses(block) << importance.levels(block.points, team)
    )
    return totals


def _rows_in(importance: _Importance, buckets: _Buckets, block: Block, team: Team) -> DistinctRows:
    block, hashes = buckets.members(block, importance, team)
    masses = importance.scales.masses(block)
    return distinct_rows(block.points, hashes, masses, np.flatnonzero(masses))


def _narrow(totals: Integers, targets: Integers) -> tuple[Integers, Integers]:
    """The places that the targets fall in, and the targets counted along those places alone."""
    ends = np.cumsum(totals)
    places = np.searchsorted(ends, targets, side="right")
    is_new = np.diff(places, prepend=-1) > 0
    hit = places[is_new]
    return hit, targets - ends[places] + np.cumsum(totals[hit])[np.cumsum(is_new) - 1]


def _draw(
    source: Source,
    count: int,
    importance: _Importance,
    size: int,
    random: Random,
    report: Callable[[], None],
) -> Sample:
    """Walk the cumulative mass × importance in hash order, and take a row at each equal stride.

    Histograms of ever longer prefixes find the rows without sorting. How many passes they take
    follows the count of rows, but which rows they find does not.
    """
    buckets, stride, targets = _Buckets(np.zeros(1, np.uint64), 0), 0, np.zeros(0, np.int64)
    while buckets.bits == 0 or count >> buckets.bits > 2:
        bits = _LATER_BITS if buckets.bits else min(_FIRST_BITS, count.bit_length())
        report()
        totals = source.fold(partial(_histogram, importance, buckets, bits), add)
        if buckets.bits == 0:
            stride = int(totals.sum()) // size
            targets = int(random.random() * stride) + stride * np.arange(size, dtype=np.int64)
        hit, targets = _narrow(totals, targets)
        children = (hit & ((1 << bits) - 1)).astype(np.uint64)
        prefixes = buckets.prefixes[hit >> bits] << np.uint64(bits) | children
        buckets = _Buckets(prefixes, buckets.bits + bits)

    report()
    rows = _gather(source, partial(_rows_in, importance, buckets))
    levels = importance.levels(rows.points, source.team)
    hit, _ = _narrow(rows.masses << levels, targets)
    # A row that could have been missed stands for a whole stride; any other stands for itself.
    weights = np.maximum(rows.masses[hit], np.ldexp(float(stride), -levels[hit]))
    return Sample(take(rows.points, hit), np.rint(weights * _WEIGHT_STEPS), False)
