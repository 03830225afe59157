"""A stream of wide sparse rows in bounded memory, and centroids that are kept good on it.

Cells would be dense, so this keeps a weighted draw of the rows themselves: those of highest weight
over a random number (Duffield, Lund and Thorup 2007).
"""

from collections.abc import Iterable
from math import inf
from typing import Any

import numpy as np

from .._engine import Searcher, ThreadPool
from .._rows import SparseRows
from .._sources import Block
from .._types import Doubles, Labels
from .cells import paired
from .shares import as_shares

# More rows give truer centroids after a search, in more time and memory.
_LEAST_ROWS = 1 << 15
_ROWS_PER_CLUSTER = 256
# The search runs once the fresh rows are this share of the others. Less keeps fresher centroids.
_FRESH_SHARE = 0.4
# It also runs once new rows fit the centroids so badly that they must be of a new group. Their
# error beyond a tolerance must add up to this share of what a mean cluster explains.
_SURPRISE_SHARE = 0.1
# A row may lose this share of what the clusters explain of a usual one, and still be no surprise.
_TOLERATED_SHARE = 0.8
# The cycles that its swaps get, for each nonzero and cluster.
_SWAP_WORK = 4


class Reservoir:
    """As Cells. Its parts are plain arrays, so that it pickles."""

    # Set by each search: a row's error that is no surprise, and the excess that calls for the next.
    tolerance = patience = inf
    surprise = 0.0  # the weighted excess so far, which well-fitting rows wear down to zero

    def __init__(self, centroids: Doubles, seed: int) -> None:
        self.centroids, self.sizes = centroids.copy(), np.zeros(len(centroids))
        self.limit = max(_LEAST_ROWS, _ROWS_PER_CLUSTER * len(centroids))
        self.seed, self.count, self.fresh_rows = seed, 0, 0
        # For each piece: its rows' lengths, columns, values, weights and priorities.
        self.pieces: list[tuple[Any, ...]] = []
        self.threshold = 0.0  # the highest priority that was dropped

    def total(self) -> float:
        # Unlike sum, cumsum adds in the same order on every CPU.
        return float(self.sizes.cumsum()[-1])

    def in_use(self) -> tuple[Doubles, Doubles]:
        return self.centroids, self.sizes

    def begin(self, blocks: Iterable[Block], pool: ThreadPool) -> None:
        for block in blocks:
            self._add(block, pool)
        self._expect(*self._drawn(), pool)

    def take(self, blocks: Iterable[Block], pool: ThreadPool) -> None:
        for block in blocks:
            self._add(block, pool)
        is_due = self.fresh_rows >= _FRESH_SHARE * (self.count - self.fresh_rows)
        if is_due or self.surprise > self.patience:
            self._search(pool)

    def _add(self, block: Block, pool: ThreadPool) -> None:
        """Each row joins the nearest centroid, which stays the mean of its rows."""
        rows = block.points.sparse()
        weights = np.ones(len(rows)) if block.weights is None else block.weights
        rows, weights = rows[weights > 0], weights[weights > 0]
        if len(rows) == 0:
            return
        labels, errors = self._nearest(rows, pool)
        lengths = np.diff(rows.starts)
        sizes = self.sizes + np.bincount(labels, weights, len(self.sizes))
        self.seed = (self.seed + 1) % (1 << 64)
        # numpy promises the same numbers in every version only of a generator's raw integers.
        draws = (np.random.PCG64(self.seed).random_raw(len(rows)) >> np.uint64(32)) + 1.0
        with np.errstate(under="ignore"):
            excess = float((weights * (errors - self.tolerance)).cumsum()[-1])
            self.surprise = max(self.surprise + excess, 0.0)
            for cluster in np.unique(labels):
                self.centroids[cluster] *= self.sizes[cluster] / sizes[cluster]
            steps = np.repeat(weights / sizes.take(labels), lengths) * rows.values
            places = np.repeat(labels.astype(np.int64) * rows.shape[1], lengths) + rows.columns
            np.add.at(self.centroids.reshape(-1), places, steps)
            self.pieces.append((lengths, rows.columns, rows.values, weights, weights / draws))
        self.sizes = sizes
        self.count += len(rows)
        self.fresh_rows += len(rows)

    def _nearest(self, rows: SparseRows, pool: ThreadPool) -> tuple[Labels, Doubles]:
        """Each row's nearest centroid, and its squared distance to that."""
        rows = SparseRows(rows.starts, rows.columns, rows.values, rows.shape[1], True)
        centroids = rows.prepared(self.centroids, pool)
        labels = rows.nearest(centroids, 1, pool).ravel()
        return labels, rows.measure(labels, centroids, pool)

    def _expect(self, rows: SparseRows, weights: Doubles, pool: ThreadPool) -> None:
        """Tolerate errors most of the way from the usual one to that about a single mean."""
        with np.errstate(under="ignore"):
            shares = weights / weights.cumsum()[-1]
            error = float((shares * self._nearest(rows, pool)[1]).cumsum()[-1])
            values = np.repeat(shares, np.diff(rows.starts)) * rows.values
            mean = np.bincount(rows.columns, values, rows.shape[1]).astype(np.float64)[None]
            distances = rows.measure(np.zeros(len(rows), np.int32), mean, pool)
            explained = max(float((shares * distances).cumsum()[-1]) - error, 0.0)
        self.tolerance, self.surprise = error + min(_TOLERATED_SHARE * explained, error), 0.0
        self.patience = _SURPRISE_SHARE * explained * self.total() / len(self.sizes)

    def _drawn(self) -> tuple[SparseRows, Doubles]:
        """The rows that are kept, by falling priority, and the weight that each stands for."""
        lengths, columns, values, weights, priorities = map(
            np.concatenate, zip(*self.pieces, strict=True)
        )
        order = np.argsort(-priorities, kind="stable")
        if len(order) > self.limit:
            self.threshold = max(self.threshold, float(priorities[order[self.limit]]))
        order = order[: self.limit]
        starts = np.append(np.int64(0), np.cumsum(lengths))
        rows = SparseRows(starts, columns, values, self.centroids.shape[1], True)[order]
        self.pieces = [
            (lengths[order], rows.columns, rows.values, weights[order], priorities[order])
        ]
        self.count, self.fresh_rows = len(rows), 0
        return rows, np.maximum(weights[order], self.threshold * 2.0**32)

    def _search(self, pool: ThreadPool) -> None:
        rows, weights = self._drawn()
        clusters, places = len(self.centroids), np.arange(len(rows), dtype=np.int64)
        old = rows.labels(self.centroids, pool)
        shares = as_shares(weights, self.total())
        searcher = Searcher(rows, places, shares, False, self.seed, pool)
        found, new = searcher.mend(old, clusters, _SWAP_WORK * len(rows.values) * clusters)
        numbers = _matched(old, new, weights, clusters)
        self.centroids[numbers[: len(found)]] = found
        self.sizes = np.bincount(numbers.take(new), weights, clusters).astype(np.float64)
        self._expect(rows, weights, pool)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # These are written to, and a pickle's may be read-only or in another byte order.
        vars(self).update(state, centroids=np.array(state["centroids"], np.float64))


def _matched(old: Labels, new: Labels, weights: Doubles, clusters: int) -> Labels:
    """An old number for each new one. Those that share the most weight pair up first."""
    pairs, owners = np.unique(old.astype(np.int64) * clusters + new, return_inverse=True)
    order = np.argsort(-np.bincount(owners, weights), kind="stable")
    return paired(pairs[order], clusters)
