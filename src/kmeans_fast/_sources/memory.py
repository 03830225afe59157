"""Points in memory: one block, one shard."""

import sys
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from .._engine import Shard, Sums, Team, tally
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
    block: Block, labels: Labels, team: Team, visit: LabelledVisit[Result], combine: Combine[Result]
) -> Result:
    return reduce(combine, (visit(piece, labels[rows], team) for piece, rows in _pieces(block)))


class MemorySource(Source):
    def __init__(self, block: Block, spherical: bool, team: Team) -> None:
        self.block = block
        self.width = block.points.shape[1]
        self.spherical = spherical
        self.team = team

    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        if len(self.block.points) <= _PIECE_ROWS:
            return visit(self.block, self.team)
        return reduce(combine, (visit(piece, self.team) for piece, _ in _pieces(self.block)))

    def assume_width(self, width: int) -> None:
        block = self.block
        if self.width == 1 and block.absent is not None and block.absent.all():
            self.block = block._replace(points=np.zeros((len(block.points), width), np.uint8))
            self.width = width

    def in_memory(self) -> Any:
        return self.block.points

    def start(self, reused: bool) -> Run:
        return MemoryRun(self.block, Shard(reused), self.team)

    def predict(self, centroids: Doubles) -> Labels:
        return label_block(self.block, centroids, self.team)

    def label(self, finder: Finder) -> Labels:
        return finder.labels(self.block, self.team)

    def nearest(self, finder: Finder, count: int) -> tuple[Labels, Doubles]:
        return finder.nearest(self.block, count, self.team)


class MemoryRun(Run):
    def __init__(self, block: Block, shard: Shard, team: Team) -> None:
        self.block = block
        self.shard = shard
        self.team = team
        self.renumbered: Labels | None = None  # These replace the shard's labels.

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        points, weights = self.block.points, self.block.weights
        if self.renumbered is None:
            self.shard.assign(points, weights, centroids, sums, self.team)
        else:
            self.shard.assign(points, None, centroids, None, self.team)
            tally(sums, points, weights, self.shard.labels, self.team, self.renumbered)
            self.renumbered = None

    def run_rounds(self, centroids: Doubles, sums: Sums, spherical: bool, limit: int) -> bool:
        points, weights = self.block.points, self.block.weights
        self.shard.most_rounds = min(limit, sys.maxsize)
        self.shard.run_rounds(points, weights, centroids, sums, spherical, self.team, limit)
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
        return fold_labelled(self.block, self._labels(), self.team, visit, combine)

    def labels(self) -> Labels:
        return self.block.for_users(self._labels())
