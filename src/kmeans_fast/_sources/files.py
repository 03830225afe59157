"""Points in storage: a block at a time, with as many shards kept as the working memory holds."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from .._engine import Shard, Sums, assign
from .._types import Doubles, Labels
from .base import Combine, LabelledVisit, Result, Run, Source, Visit
from .block import Block, label_block
from .budget import PASSING_ROW_STATE, Budget
from .nearest import Finder
from .stored import Storage, cut


class FileSource(Source):
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.width, self.spherical, self.pool = storage.width, storage.spherical, storage.pool
        self.rows = range(storage.count)
        self.budget = Budget(storage)
        self.kept: dict[range, Block] = {}

    def block(self, rows: range) -> Block:
        if not self.budget.keeps_rows:
            return self.storage.read(rows)
        if rows not in self.kept:
            self.kept[rows] = self.storage.read(rows)
        return self.kept[rows]

    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        blocks = cut(self.rows, self.budget.block_rows)
        return reduce(combine, (visit(self.block(rows), self.pool) for rows in blocks))

    def start(self, reused: bool) -> Run:
        if self.storage.is_mapped:
            # Absent rows are overwritten in a copy, so such a file cannot be read where it lies.
            self.storage.note_absent_rows(self.summary.absent_count > 0)
            self.budget = Budget(self.storage)
        return FileRun(self, reused)

    def predict(self, centroids: Doubles) -> Labels:
        labels = np.empty(len(self.rows), np.int32)
        for rows in cut(self.rows, self.budget.block_rows):
            block = self.storage.read(rows)
            labels[rows.start : rows.stop] = label_block(block, centroids, self.pool)
            del block  # It would lie beside the next block.
        return labels

    def nearest(self, finder: Finder, count: int) -> tuple[Labels, Doubles]:
        shape = (len(self.rows), count)
        labels, distances = np.empty(shape, np.int32), np.empty(shape)
        for rows in cut(self.rows, self.budget.block_rows):
            here = slice(rows.start, rows.stop)
            labels[here], distances[here] = finder.nearest(
                self.storage.read(rows), count, self.pool
            )
        return labels, distances


class FileRun(Run):
    """Rows whose shard is not kept get their labels back from the latest centroids."""

    def __init__(self, source: FileSource, reused: bool) -> None:
        self.source, self.reused, self.pool = source, reused, source.pool
        self.spans = list(cut(source.rows, source.budget.shard_rows))
        self.shards: dict[range, Shard] = {}
        self.latest: Doubles | None = None

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        if self.latest is None:
            count, row_bytes = self.source.budget.shards(len(centroids))
            reads_are_costly = not self.source.budget.keeps_rows
            for rows in self.spans[:count]:
                self.shards[rows] = Shard(self.reused, row_bytes * len(rows), reads_are_costly)
        for rows in self.spans:
            if rows in self.shards:
                self._advance(rows, centroids, sums)
            else:
                self._redo(rows, centroids, sums)
        self.latest = centroids.copy()

    def _advance(self, rows: range, centroids: Doubles, sums: Sums) -> None:
        source, shard = self.source, self.shards[rows]
        if self.latest is None or source.storage.is_mapped or source.budget.keeps_rows:
            block = source.block(rows)
        elif (is_unpruned := shard.unpruned_rows(centroids, self.pool)).any():
            block = source.storage.read_unpruned(rows, is_unpruned)
        else:
            return
        assign(shard, block.points.dense(), block.weights, centroids, sums, self.pool)

    def _redo(self, rows: range, centroids: Doubles, sums: Sums) -> None:
        block = self.source.block(rows)
        points, weights = block.points.dense(), block.weights
        shard = Shard(self.latest is not None, PASSING_ROW_STATE * len(rows))
        if self.latest is not None:
            assign(shard, points, weights, self.latest, None, self.pool)
        assign(shard, points, weights, centroids, sums, self.pool)

    def _blocks(self) -> Iterator[tuple[range, Labels | None]]:
        """The rows of each block, with their labels if those are kept."""
        for span in self.spans:
            shard = self.shards.get(span)
            for rows in cut(span, self.source.budget.block_rows):
                here = slice(rows.start - span.start, rows.stop - span.start)
                yield rows, None if shard is None else shard.labels[here]

    def _recalled(self, block: Block) -> Labels:
        assert self.latest is not None
        return block.points.labels(self.latest, self.pool)

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        def visit_rows(rows: range, labels: Labels | None) -> Result:
            block = self.source.block(rows)
            return visit(block, self._recalled(block) if labels is None else labels, self.pool)

        return reduce(combine, (visit_rows(rows, labels) for rows, labels in self._blocks()))

    def labels(self) -> Labels:
        whole = np.empty(len(self.source.rows), np.int32)
        for rows, labels in self._blocks():
            if labels is None or self.source.summary.absent_count:
                block = self.source.block(rows)
                labels = block.for_users(self._recalled(block) if labels is None else labels)
                del block  # It would lie beside the next one.
            whole[rows.start : rows.stop] = labels
        return whole
