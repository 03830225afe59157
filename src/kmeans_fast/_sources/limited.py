"""Points in memory whose runs keep every cluster's size within limits."""

from functools import cached_property

import numpy as np

from .._engine import Balancer, Sums, tally
from .._input import Limits
from .._types import Doubles, Hashes, Integers, Labels
from .base import Combine, LabelledVisit, Result, Run
from .memory import MemorySource, fold_labelled


class LimitedSource(MemorySource):
    def __init__(self, source: MemorySource, limits: Limits) -> None:
        super().__init__(source.block, source.spherical, source.pool)
        self._summary, self.limits = source.summary, limits

    @cached_property
    def ranking(self) -> tuple[Integers, Hashes]:
        """The rows that are present, with their hashes. The order of these breaks all ties."""
        hashes, absent = self.block.points.hashes(0, self.pool), self.block.absent
        rows = np.argsort(hashes).astype(np.int64, copy=False)
        if absent is not None:
            rows = rows[~absent[rows]]
        return rows, hashes[rows]

    def start(self, reused: bool) -> Run:
        return LimitedRun(self)


class LimitedRun(Run):
    """Its labels are an optimal assignment within the limits, and so not always the nearest."""

    def __init__(self, source: LimitedSource) -> None:
        self.source, self.block, self.pool = source, source.block, source.pool
        self.balancer: Balancer | None = None
        self.latest: Labels
        self.numbers: Labels | None = None  # of the balancer's clusters, once they are reordered

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        points, earlier = self.block.points.dense(), None
        if self.balancer is None:
            rows, limits = self.source.ranking[0], self.source.limits
            self.balancer = Balancer(points, rows, len(centroids), *limits, self.pool)
        else:
            earlier = self.latest
        numbers, labels = self.numbers, self.balancer.labels
        self.balancer.assign(centroids if numbers is None else centroids[numbers])
        self.latest = labels.copy() if numbers is None else numbers.take(labels)
        tally(sums, points, self.block.weights, self.latest, self.pool, earlier)

    def renumber(self, order: Integers) -> bool:
        numbers = np.argsort(order).astype(np.int32)
        self.latest = numbers.take(self.latest)
        self.numbers = numbers if self.numbers is None else numbers[self.numbers]
        return True

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        return fold_labelled(self.block, self.latest, self.pool, visit, combine)

    def labels(self) -> Labels:
        """Of equal rows that are split between clusters, the earlier get the lower labels."""
        rows, hashes = self.source.ranking
        labels = self.latest.copy()
        is_copy, ranked = hashes[1:] == hashes[:-1], labels[rows]
        splits = np.flatnonzero(is_copy & (ranked[1:] != ranked[:-1]))
        for value in np.unique(hashes[splits]):
            copies = slice(hashes.searchsorted(value), hashes.searchsorted(value, "right"))
            labels[np.sort(rows[copies])] = np.sort(ranked[copies])
        return self.block.for_users(labels)
