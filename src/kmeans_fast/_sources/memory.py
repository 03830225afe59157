"""Points in memory: one block, one shard."""

from collections.abc import Callable

from .._engine import Shard, Sums, Team
from .._types import Doubles, Labels
from .base import Block, Result, Run, Source, checked_extent, nearest_centroids


class MemorySource(Source):
    def __init__(self, block: Block, spherical: bool, team: Team) -> None:
        self.block = block
        self.width = block.points.shape[1]
        self.spherical = spherical
        self.team = team

    def fold(
        self, visit: Callable[[Block, Team], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        return visit(self.block, self.team)

    def start(self, rounds: int) -> Run:
        return MemoryRun(self.block, Shard(rounds), self.team)

    def predict(self, centroids: Doubles) -> Labels:
        checked_extent(self.block.points, "points", 0, self.team)
        return nearest_centroids(self.block.points, centroids, self.team)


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
        return visit(self.block, self.shard.labels, self.team)

    def labels(self) -> Labels:
        return self.shard.labels
