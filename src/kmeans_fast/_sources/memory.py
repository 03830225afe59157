"""Points in memory: one block, one shard."""

from collections.abc import Callable, Iterator
from functools import reduce

from .._engine import Shard, Sums, Team
from .._types import Doubles, Labels
from .base import Result, Run, Source
from .block import Block, label_block

# Rows that a pass visits at a time. Passes use numpy, which Ctrl-C cannot interrupt.
_PIECE_ROWS = 1 << 20


def _pieces(block: Block) -> Iterator[tuple[Block, slice]]:
    for start in range(0, len(block.points), _PIECE_ROWS):
        rows = slice(start, start + _PIECE_ROWS)
        yield block.piece(rows), rows


class MemorySource(Source):
    def __init__(self, block: Block, spherical: bool, team: Team) -> None:
        self.block = block
        self.width = block.points.shape[1]
        self.spherical = spherical
        self.team = team

    def fold(
        self, visit: Callable[[Block, Team], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        if len(self.block.points) <= _PIECE_ROWS:
            return visit(self.block, self.team)
        return reduce(combine, (visit(piece, self.team) for piece, _ in _pieces(self.block)))

    def start(self, reused: bool) -> Run:
        return MemoryRun(self.block, Shard(reused), self.team)

    def predict(self, centroids: Doubles) -> Labels:
        return label_block(self.block, centroids, self.team)


class MemoryRun(Run):
    def __init__(self, block: Block, shard: Shard, team: Team) -> None:
        self.block = block
        self.shard = shard
        self.team = team

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        self.shard.assign(self.block.points, self.block.weights, centroids, sums, self.team)

    def fold(
        self,
        visit: Callable[[Block, Labels, Team], Result],
        combine: Callable[[Result, Result], Result],
    ) -> Result:
        labels, pieces = self.shard.labels, _pieces(self.block)
        return reduce(combine, (visit(piece, labels[rows], self.team) for piece, rows in pieces))

    def labels(self) -> Labels:
        return self.block.for_users(self.shard.labels)
