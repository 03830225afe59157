"""A draw of rows by weight × importance that is the same for any order or chunking of the rows.

A uniform draw would miss small, remote clusters. Against some rough centroids, their rows stand out
as far away or as members of a small cluster, and are drawn more often.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import frexp
from operator import add
from typing import NamedTuple

import numpy as np

from .._engine import ThreadPool, exact_total
from .._sources import Block, Source
from .._sources.summary import exact_fraction
from .._types import Doubles, Hashes, Integers
from .distinct import DistinctRows, Hasher, merge_rows
from .shares import scaled

# Weights that are not whole are scaled to a total of this many bits, and rounded up.
_TOTAL_BITS = 40
# Levels of importance start this far below the ordinary.
_ORDINARY = 16
# Bits of the hash that one pass resolves. More make larger histograms; fewer, more passes.
_FIRST_BITS = 20
_LATER_BITS = 4
# Once a bucket has about so few rows, all of them are gathered.
_BUCKET_ROWS = 4


@dataclass(frozen=True)
class _Importance:
    """A row's sensitivity (Bachem, Lucic and Krause 2017), as a power of two from 2 up."""

    hasher: Hasher
    exponent: int  # that scales the weights
    centroids: Doubles
    mean_distance: float
    rarities: Doubles  # for each cluster, the mean size over its own

    @staticmethod
    def of(source: Source, hasher: Hasher, rough: Doubles) -> "_Importance":
        total = source.summary.total_weight
        exponent = 0 if hasher.whole_weights else _TOTAL_BITS - frexp(total)[1]
        error, sizes = source.fold(partial(_error_and_sizes, exponent, rough), _add_both)
        mean_distance = max(float(exact_fraction(error) / total), 1e-320)
        rarities = int(sizes.sum()) / len(sizes) / np.maximum(sizes, 1)
        return _Importance(hasher, exponent, rough, mean_distance, rarities)

    def chances(self, block: Block, pool: ThreadPool) -> Integers:
        labels = block.points.labels(self.centroids, pool)
        distances = block.points.measure(labels, self.centroids, pool)
        with np.errstate(over="ignore", under="ignore"):
            sensitivity = distances / self.mean_distance + self.rarities.take(labels)
            levels = np.frexp(np.clip(sensitivity * _ORDINARY, 1, 1e300))[1]
        return _whole(block, levels + self.exponent)


def _whole(block: Block, exponents: int | Integers) -> Integers:
    """Weight × 2^exponent, rounded up."""
    weights = np.ones(len(block.points)) if block.weights is None else block.weights
    with np.errstate(under="ignore"):
        whole: Integers = np.ceil(scaled(weights, exponents)).astype(np.int64)
    return np.maximum(whole, weights > 0)


def _error_and_sizes(
    exponent: int, centroids: Doubles, block: Block, pool: ThreadPool
) -> tuple[int, Integers]:
    labels = block.points.labels(centroids, pool)
    sizes = np.zeros(len(centroids), np.int64)
    np.add.at(sizes, labels, _whole(block, exponent))
    return exact_total(block.points.measure(labels, centroids, pool), block.weights), sizes


def _add_both(one: tuple[int, Integers], other: tuple[int, Integers]) -> tuple[int, Integers]:
    return one[0] + other[0], one[1] + other[1]


class _Buckets(NamedTuple):
    """The rows whose hash starts with one of the sorted `prefixes`, of `bits` bits each."""

    importance: _Importance
    prefixes: Hashes
    bits: int

    def members(self, block: Block, pool: ThreadPool) -> DistinctRows:
        rows = self.importance.hasher.rows(block, pool)
        if self.bits:
            starts = (rows.hashes >> np.uint64(64 - self.bits)).view(np.int64)
            inside = np.flatnonzero(np.isin(starts, self.prefixes.view(np.int64)))
            weights = None if block.weights is None else block.weights[inside]
            rows, block = rows.at(inside), Block(block.points[inside], weights, block.first_row)
        return rows._replace(chances=self.importance.chances(block, pool))

    def histogram(self, bits: int, block: Block, pool: ThreadPool) -> Integers:
        """The chances in each bucket, split by the next `bits` of the hash."""
        rows = self.members(block, pool)
        places = (rows.hashes >> np.uint64(64 - self.bits - bits)).view(np.int64) & (
            (1 << bits) - 1
        )
        if self.bits:
            places += (
                np.searchsorted(self.prefixes, rows.hashes >> np.uint64(64 - self.bits)) << bits
            )
        totals = np.zeros(len(self.prefixes) << bits, np.int64)
        np.add.at(totals, places, rows.chances)
        return totals

    def distinct(self, block: Block, pool: ThreadPool) -> DistinctRows:
        rows = self.members(block, pool)
        return rows.at(np.flatnonzero(rows.masses)).merged()


def _narrow(totals: Integers, targets: Integers) -> tuple[Integers, Integers]:
    """The places that the targets fall in, and the targets counted along those places alone."""
    ends = np.cumsum(totals)
    places = np.searchsorted(ends, targets, side="right")
    if places[-1] == len(ends):
        raise ValueError("points or weights changed while they were being read")
    is_new = np.diff(places, prepend=-1) > 0
    hit = places[is_new]
    return hit, targets - ends[places] + np.cumsum(totals[hit])[np.cumsum(is_new) - 1]


def draw_rows(
    source: Source, hasher: Hasher, rough: Doubles, size: int, report: Callable[[], None]
) -> tuple[DistinctRows, Doubles]:
    """Walk the cumulative chances in hash order, and take a row at each equal stride.

    Returns the rows, and how many like itself each stands for. Histograms of ever longer prefixes
    find them without sorting. How many passes that takes follows the count of rows, but which rows
    they find does not.
    """
    report()
    count = source.summary.row_count
    buckets = _Buckets(_Importance.of(source, hasher, rough), np.zeros(1, np.uint64), 0)
    stride, targets = 0, np.zeros(0, np.int64)
    while buckets.bits == 0 or count >> buckets.bits > _BUCKET_ROWS:
        bits = _LATER_BITS if buckets.bits else min(_FIRST_BITS, count.bit_length())
        report()
        totals = source.fold(partial(buckets.histogram, bits), add)
        if buckets.bits == 0:
            stride = max(int(totals.sum()) // size, 1)
            targets = stride // 2 + stride * np.arange(size, dtype=np.int64)
        hit, targets = _narrow(totals, targets)
        children = (hit & ((1 << bits) - 1)).astype(np.uint64)
        prefixes = buckets.prefixes[hit >> bits] << np.uint64(bits) | children
        buckets = buckets._replace(prefixes=prefixes, bits=buckets.bits + bits)

    report()
    rows = source.fold(buckets.distinct, merge_rows)
    rows = rows.at(_narrow(rows.chances, targets)[0])
    # A row that could have been missed stands for a whole stride; any other stands for itself.
    return rows, np.maximum(stride / rows.chances, 1)
