"""A summary of a stream in bounded memory, and centroids that are kept good on it.

Each row joins the nearest centroid, which stays the mean of its rows, and one of that cluster's
cells. From time to time the search moves whole cells between clusters.
docs/internals/streams.md has more.
"""

from collections.abc import Iterable, Iterator
from math import sqrt
from typing import Any

import numpy as np

from .._engine import Searcher, ThreadPool, absorb_rows, measure, merge_cells
from .._rows import DenseRows
from .._sources import Block
from .._types import Doubles, Integers, Labels
from .shares import as_shares

# More cells keep more detail to move clusters by, in more time and memory. A cluster gets the least
# count, and up to the most for this many more values, as detail pays most in few columns.
_LEAST_CELLS, _MOST_CELLS, _CELL_VALUES = 8, 64, 192
# With few clusters, there are this many cells in all, if they fit this many values.
_FEW_CELLS, _CHEAP_VALUES = 256, 1 << 20
# A cluster opens a cell for each this many cells' worth of blur. Fewer follow new data more
# closely, but make room more often.
_OPENING_PRICE = 4
# The share of the cells that is kept when they are full. A lower one makes room less often.
_KEPT_SHARE = 0.65
# The most rows that are labelled by the same centroids, if they fit _CHEAP_VALUES.
_PIECE_ROWS = 1024
# The search runs once the weight has grown by the first factor, or the mean error by the second.
_WEIGHT_GROWTH = 2
_ERROR_GROWTH = 1.2
# It also runs once the shift of the error among the clusters, times the rows since the last search,
# reaches this much for each cluster, or more if its cells are large. Less keeps fresher centroids.
_PATIENCE = 0.04
# Its swaps get this many cycles for each of those rows, up to this many for each cluster; and a few
# that cost too little to matter.
_ROW_WORK = 300
_CLUSTER_WORK = 4e4
_LEAST_WORK = 3e5

# The ledger's columns. For each cluster: its weight; its rows' squared error about the centroid;
# their blur, which is that about their cells; and the blur since it last opened a cell.
_WEIGHT, _ERROR, _BLUR, _CREDIT = range(4)
_CELL_ARRAYS = ("means", "weights", "owners")


class Cells:
    """Its caller checks the rows, and holds the pool."""

    anchors: Doubles  # the centroids after the last search
    fresh_rows: int  # since then

    def __init__(self, centroids: Doubles, seed: int) -> None:
        clusters, width = centroids.shape
        each = min(_LEAST_CELLS + _CELL_VALUES // width, _MOST_CELLS)
        self.limit = max(each * clusters, min(_FEW_CELLS, _CHEAP_VALUES // width))
        # A power of two, so that the pieces are the same however a source cuts its blocks.
        self.piece_rows = min(_PIECE_ROWS, 1 << (_CHEAP_VALUES // width // 2).bit_length())
        self.patience = _PATIENCE * sqrt(each * width) * clusters
        self.count = 0
        self.means = np.zeros((self.limit + self.piece_rows, width))
        self.weights = np.zeros(len(self.means))
        self.owners = np.zeros(len(self.means), np.int32)
        self.centroids, self.ledger = centroids.copy(), np.zeros((clusters, 4))
        self.seed = seed
        self._accept_centroids()

    def total(self, column: int = _WEIGHT) -> float:
        # Unlike sum, cumsum adds in the same order on every CPU.
        return float(self.ledger[:, column].cumsum()[-1])

    def in_use(self) -> tuple[Doubles, Doubles]:
        """The cells' means and weights."""
        return self.means[: self.count], self.weights[: self.count]

    def begin(self, blocks: Iterable[Block], pool: ThreadPool) -> None:
        """Take in the first rows by one round of Lloyd's."""
        start = self.centroids.copy()
        for piece in self._pieces(blocks):
            self._add(piece, start, pool)
        self._accept_centroids()

    def take(self, blocks: Iterable[Block], pool: ThreadPool) -> None:
        """Take in further rows, and search whenever they call for it."""
        for piece in self._pieces(blocks):
            self._add(piece, self.centroids, pool)
            if self._is_stale():
                self._search(pool)

    def _pieces(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            for start in range(0, len(block.points), self.piece_rows):
                yield block.piece(slice(start, start + self.piece_rows))

    def _add(self, piece: Block, centroids: Doubles, pool: ThreadPool) -> None:
        self._make_room(pool)
        points, weights = piece.points.dense(), piece.weights
        labels = DenseRows(points).labels(centroids, pool)
        price = _OPENING_PRICE * self.total(_BLUR) / self.limit
        self.count = absorb_rows(
            self, points, weights, labels, self.centroids, self.ledger, price, pool
        )
        self.fresh_rows += len(points)

    def _accept_centroids(self) -> None:
        """Take the centroids to be good for the rows so far."""
        self.settled = self.total(_WEIGHT), self.total(_ERROR), self._profile()
        self.anchors, self.fresh_rows = self.centroids.copy(), 0

    def _is_stale(self) -> bool:
        weight, error, profile = self.settled
        growth = self.total(_WEIGHT) / weight
        if growth > _WEIGHT_GROWTH or self.total(_ERROR) > _ERROR_GROWTH * growth * error:
            return True
        with np.errstate(under="ignore"):
            shift = np.square(self._profile() - profile).cumsum()[-1]
        return bool(shift * self.fresh_rows > self.patience)

    def _search(self, pool: ThreadPool) -> None:
        """Go on from the clusters as they are. Each that is found takes the number that suits."""
        (means, weights), owners = self.in_use(), self.owners[: self.count]
        clusters, places = len(self.centroids), np.arange(self.count, dtype=np.int64)
        work = max(min(_ROW_WORK * self.fresh_rows, _CLUSTER_WORK * clusters), _LEAST_WORK)
        self.seed = (self.seed + 1) % (1 << 64)
        with np.errstate(under="ignore"):
            shares = as_shares(weights, self.total())
            searcher = Searcher(means, places, shares, False, self.seed, pool)
            found, labels = searcher.mend(owners, clusters, work)
            errors = weights * measure(means, labels, found, pool)
            numbers = _matched(owners, self.anchors, labels, found, pool)
            owners[:] = numbers.take(labels)
            self.centroids[numbers[: len(found)]] = found
            ledger = self.ledger
            ledger[:, _WEIGHT] = np.bincount(owners, weights, clusters)
            ledger[:, _ERROR] = np.bincount(owners, errors, clusters) + ledger[:, _BLUR]
        self._accept_centroids()

    def _make_room(self, pool: ThreadPool) -> None:
        if self.count > self.limit:
            kept = int(_KEPT_SHARE * self.limit)
            while self.count > (kept + self.limit) // 2:
                self.count = merge_cells(self, self.count - kept, self.ledger, pool)

    def _profile(self) -> Doubles:
        """The roots of the clusters' shares of the error.

        What a search could gain grows about as the square of a change in these.
        """
        with np.errstate(under="ignore"):
            return np.sqrt(self.ledger[:, _ERROR] / (self.total(_ERROR) or 1))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: vars(self)[name][: self.count] for name in _CELL_ARRAYS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The engine writes to these, so they must be writeable, and in this machine's byte order.
        vars(self).update(state)
        for name in (*_CELL_ARRAYS, "centroids", "anchors", "ledger"):
            saved = state[name]
            rows = self.limit + self.piece_rows if name in _CELL_ARRAYS else len(saved)
            vars(self)[name] = np.zeros((rows, *saved.shape[1:]), saved.dtype.newbyteorder("="))
            vars(self)[name][: len(saved)] = saved


def _matched(old: Labels, before: Doubles, new: Labels, after: Doubles, pool: ThreadPool) -> Labels:
    """An old number for each new one. Of the clusters that share a cell, the closest pair up first.

    Shared weight would not do: a crowd of newcomers would take the number of the cluster it joined.
    """
    clusters = len(before)
    pairs = np.sort(old.astype(np.int64) * clusters + new)  # np.unique would hash, more slowly.
    pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
    gaps = measure(after[pairs % clusters], (pairs // clusters).astype(np.int32), before, pool)
    return paired(pairs[np.argsort(gaps, kind="stable")], clusters)


def paired(pairs: Integers, clusters: int) -> Labels:
    """An old number for each new one, from pairs of old × clusters + new, the best first."""
    numbers, free = [-1] * clusters, dict.fromkeys(range(clusters))
    for number, place in (divmod(pair, clusters) for pair in pairs.tolist()):
        if numbers[place] < 0 and number in free:
            numbers[place] = number
            del free[number]
    rest = iter(free)
    return np.array([next(rest) if number < 0 else number for number in numbers], np.int32)
