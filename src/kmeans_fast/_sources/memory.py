"""Points in memory: one block, one shard."""

import sys
from collections.abc import Iterator
from functools import reduce

import numpy as np

from .._engine import Shard, Sums, ThreadPool, assign, lloyd, tally
from .._rows import DenseRows, Rows
from .._types import Doubles, Integers, Labels
from .base import Combine, LabelledVisit, Result, Run, Source, Visit
from .block import Block, label_block
from .nearest import Finder

# Rows that a pass visits at a time. Passes use numpy, which Ctrl-C cannot interrupt.
_PIECE_ROWS = 1 << 20


def _pieces(block: Block) -> Iterator[tuple[Block, slice]]:
    for start in range(0, len(block.points), _PIECE_ROWS):
        rows = slice(start, start + _PIECE_ROWS)
        yield block.piece(rows), rows


def fold_labelled(
    block: Block,
    labels: Labels,
    pool: ThreadPool,
    visit: LabelledVisit[Result],
    combine: Combine[Result],
) -> Result:
    return reduce(combine, (visit(piece, labels[rows], pool) for piece, rows in _pieces(block)))


class MemorySource(Source):
    def __init__(self, block: Block, spherical: bool, pool: ThreadPool) -> None:
        self.block = block
        self.width = block.points.shape[1]
        self.spherical = spherical
        self.pool = pool

    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        if len(self.block.points) <= _PIECE_ROWS:
            return visit(self.block, self.pool)
        return reduce(combine, (visit(piece, self.pool) for piece, _ in _pieces(self.block)))

    def assume_width(self, width: int) -> None:
        block = self.block
        if self.width == 1 and block.absent is not None and block.absent.all():
            self.block = block._replace(
                points=DenseRows(np.zeros((len(block.points), width), np.uint8))
            )
            self.width = width

    def in_memory(self) -> Rows:
        return self.block.points

    def start(self, reused: bool) -> Run:
        return MemoryRun(self.block, Shard(reused), self.pool)

    def predict(self, centroids: Doubles) -> Labels:
        return label_block(self.block, centroids, self.pool)

    def label(self, finder: Finder) -> Labels:
        return finder.labels(self.block, self.pool)

    def nearest(self, finder: Finder, count: int) -> tuple[Labels, Doubles]:
        return finder.nearest(self.block, count, self.pool)


class MemoryRun(Run):
    def __init__(self, block: Block, shard: Shard, pool: ThreadPool) -> None:
        self.block = block
        self.shard = shard
        self.pool = pool
        self.renumbered: Labels | None = None  # These replace the shard's labels.

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        points, weights = self.block.points.dense(), self.block.weights
        if self.renumbered is None:
            assign(self.shard, points, weights, centroids, sums, self.pool)
        else:
            assign(self.shard, points, None, centroids, None, self.pool)
            tally(sums, points, weights, self.shard.labels, self.pool, self.renumbered)
            self.renumbered = None

    def run_rounds(self, centroids: Doubles, sums: Sums, spherical: bool, limit: int) -> bool:
        points, weights = self.block.points.dense(), self.block.weights
        self.shard.most_rounds = min(limit, sys.maxsize)
        lloyd(self.shard, points, weights, centroids, sums, spherical, self.pool, limit)
        return True

    def suggest(self, guesses: Labels) -> None:
        self.shard.suggest(guesses)

    def renumber(self, order: Integers) -> bool:
        if self.shard.has_tied:
            return False
        labels = np.argsort(order).astype(np.int32).take(self._labels())
        self.renumbered, self.shard = labels, Shard(True)
        self.suggest(labels)
        return True

    def _labels(self) -> Labels:
        return self.shard.labels if self.renumbered is None else self.renumbered

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        return fold_labelled(self.block, self._labels(), self.pool, visit, combine)

    def labels(self) -> Labels:
        return self.block.for_users(self._labels())
