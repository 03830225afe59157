"""A source whose rows the caller has put in clusters, and exact facts about those clusters."""

from fractions import Fraction
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .._engine import Grid, ThreadPool, exact_total, update
from .._types import Doubles, Integers, Labels
from .base import Combine, LabelledVisit, Result, Source
from .block import NO_CLUSTER, Block
from .summary import exact_fraction

# The rows that are kept at each end of a cluster: enough to get its gist, few enough to read.
END_ROWS = 5


class Spread(NamedTuple):
    """How the rows of one cluster lie about its mean."""

    total: int  # weight × squared distance, as exact_total gives it
    rows: Integers  # the nearest and the farthest few, by rising distance and then by row
    distances: Doubles  # theirs, squared

    @property
    def scatter(self) -> Fraction:
        return exact_fraction(self.total)


class Members(NamedTuple):
    source: Source
    groups: Labels  # each row's cluster, or -1
    cluster_count: int

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        """As Source.fold, with each block's groups. A row without weight has -1 there."""
        return self.source.fold(partial(_with_groups, visit, self.groups), combine)

    def sizes_and_means(self) -> tuple[Doubles, Doubles]:
        """The mean of an empty cluster is zero."""
        source = self.source
        sums = self.fold(partial(_sums, source.summary.grid(), self.cluster_count), add)
        means = np.zeros((self.cluster_count, source.width))
        update(sums, means, False, source.pool, True)
        return np.array(sums.sizes()), means

    def spreads(self, means: Doubles) -> list[Spread]:
        found = self.fold(partial(_spreads, means), _merge_spreads)
        empty = Spread(0, np.zeros(0, np.int64), np.zeros(0))
        return [found.get(cluster, empty) for cluster in range(self.cluster_count)]

    def in_row_order(self, visit: LabelledVisit[Result]) -> list[Result]:
        found: list[tuple[int, Result]] = self.fold(partial(_placed, visit), add)
        return [result for _, result in sorted(found, key=lambda pair: pair[0])]


def _with_groups(
    visit: LabelledVisit[Result], groups: Labels, block: Block, pool: ThreadPool
) -> Result:
    own = np.require(groups[block.first_row :][: len(block.points)], requirements="A")
    if block.weights is not None:
        own = np.where(block.weights > 0, own, NO_CLUSTER)
    return visit(block, own, pool)


def _placed(
    visit: LabelledVisit[Result], block: Block, groups: Labels, pool: ThreadPool
) -> list[tuple[int, Result]]:
    return [(block.first_row, visit(block, groups, pool))]


def _sums(grid: Grid, clusters: int, block: Block, groups: Labels, pool: ThreadPool) -> Any:
    """Dense sums add up. Sparse ones need not, as their rows are all in one block."""
    return block.points.sums(grid, clusters, block.weights, groups, pool)


def _spreads(means: Doubles, block: Block, groups: Labels, pool: ThreadPool) -> dict[int, Spread]:
    distances = block.points.measure(np.maximum(groups, 0), means, pool)
    order = np.argsort(groups, kind="stable").astype(np.int64, copy=False)
    found = {}
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if (cluster := int(groups[rows[0]])) != NO_CLUSTER:
            own, weights = distances[rows], None if block.weights is None else block.weights[rows]
            found[cluster] = _ends(exact_total(own, weights), rows + block.first_row, own)
    return found


def _ends(total: int, rows: Integers, distances: Doubles) -> Spread:
    if len(rows) > 2 * END_ROWS:
        places = [END_ROWS - 1, -END_ROWS]
        near, far = np.partition(distances, places)[places]
        kept = (distances <= near) | (distances >= far)
        rows, distances = rows[kept], distances[kept]
    order = np.lexsort((rows, distances))
    order = np.delete(order, slice(END_ROWS, -END_ROWS))
    return Spread(total, rows[order], distances[order])


def _merge_spreads(one: dict[int, Spread], other: dict[int, Spread]) -> dict[int, Spread]:
    merged = one | other
    for cluster in one.keys() & other.keys():
        first, second = one[cluster], other[cluster]
        merged[cluster] = _ends(
            first.total + second.total,
            np.concatenate([first.rows, second.rows]),
            np.concatenate([first.distances, second.distances]),
        )
    return merged
