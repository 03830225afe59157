"""Sparse points: a copy of their nonzeros, as one block with one shard."""

from typing import Any

import numpy as np

from .._engine import SparseShard, SparseSums, ThreadPool
from .._input import LARGEST, as_weights
from .._input.arrays import gathered, is_plain, narrowest_exact
from .._input.leeway import leeway_of
from .._input.limits import excused_rows
from .._input.sparse import as_sparse_rows, only_entries, refuse_sparse_values
from .._rows import SparseRows
from .._runtime.memory import could_hold
from .._types import Doubles, Integers, Labels, Matrix
from .base import Combine, LabelledVisit, Result, Run, Source, Visit
from .block import Block, load_block
from .columns import Fold, within_sparse_columns
from .memory import MemorySource

# With one nonzero in this many values, or with this few columns, the dense form is the faster, and
# takes at most twice the memory.
_DENSE_SHARE = 3
_DENSE_WIDTH = 4
# The dense form's search and inertia take time by rows × columns. That is affordable with one
# nonzero in this many values, with this few columns, or with this few values in all.
_THICK_SHARE = 16
_THICK_WIDTH = 64
_THICK_VALUES = 1 << 22
# The centroids, and the sums or the tables that are made from them.
_CENTROID_COPIES = 2


def open_sparse(
    points: Any, weights: Any, spherical: bool, pool: ThreadPool, skips_missing: bool
) -> Source:
    rows = as_sparse_rows(points, "points", pool)
    count, width = rows.shape
    if width <= _DENSE_WIDTH or count * width <= _DENSE_SHARE * len(rows.values):
        dtype = narrowest_exact(points.dtype) if is_plain(points.dtype) else np.float64
        matrix = gathered(rows.shape, dtype, lambda piece: rows[piece].dense())
        del rows  # It would lie beside the unit rows.
        block = load_block(matrix, weights, 0, spherical, pool, skips_missing=skips_missing)
        return MemorySource(block, spherical, pool)
    return SparseSource(_load(rows, weights, spherical, pool, skips_missing), spherical, pool)


def dense_centroids(centroids: Any, name: str, pool: ThreadPool) -> Matrix:
    """Of a sparse matrix, such as some rows of the points."""
    rows = as_sparse_rows(centroids, name, pool)
    _check_room(*rows.shape)
    return rows.dense()


def _load(
    rows: SparseRows, weights: Any, spherical: bool, pool: ThreadPool, skips_missing: bool
) -> Block:
    """As load_block, but it checks the values. An absent row has none."""
    if weights is not None:  # The sums trust them, so they are checked again once they are ours.
        weights = as_weights(as_weights(weights, len(rows)).copy(), len(rows))
    absent = np.zeros(len(rows), bool)
    if rows.survey(pool)[0] > LARGEST:
        lengths = np.diff(rows.starts)
        leeway = leeway_of(None if weights is None else weights == 0, skips_missing, len(rows))
        if leeway is not None:
            entries = np.flatnonzero(excused_rows(rows.values[:, None], leeway.repeat(lengths)))
            absent[np.searchsorted(rows.starts, entries, "right") - 1] = True
            rows = only_entries(rows, np.repeat(~absent, lengths))
        if rows.survey(pool)[0] > LARGEST:
            refuse_sparse_values(rows, "points")
    if spherical:
        rows.normalise(pool)
        absent = np.diff(rows.starts) == 0
    block = Block(rows, weights, 0)
    return block.without(absent) if absent.any() else block


def _is_thin(block: Block, pool: ThreadPool) -> bool:
    """Judged by the distinct rows that have weight, so that a weight is as good as copies."""
    count, width = block.points.shape
    if width <= _THICK_WIDTH or count * width <= _THICK_VALUES:
        return False
    enough = max(_THICK_VALUES, _THICK_SHARE * len(block.points.sparse().values)) // width + 1
    if (
        2 * enough < count
        and len(_distinct_lengths(block.piece(slice(0, 2 * enough)), pool)) >= enough
    ):
        return True  # The other rows could not change that.
    lengths = _distinct_lengths(block, pool)
    return bool(len(lengths) * width > max(_THICK_VALUES, _THICK_SHARE * int(lengths.sum())))


def _distinct_lengths(block: Block, pool: ThreadPool) -> Integers:
    """The count of nonzeros in each."""
    rows = block.points.sparse()
    lengths: Integers = np.diff(rows.starts)
    # Without a width, hashing takes no step for each column. There may be too many for any work.
    hashes = SparseRows(rows.starts, rows.columns, rows.values, 0).hashes(0, pool)
    if block.weights is not None:
        lengths, hashes = lengths[block.weights > 0], hashes[block.weights > 0]
    return lengths[np.unique(hashes, return_index=True)[1]]


def _check_room(count: int, width: int) -> None:
    if not could_hold(size := _CENTROID_COPIES * 8 * count * width):
        raise MemoryError(
            f"{count:,} centroids of {width:,} columns need {size / 1e9:,.1f} GB, which is more "
            "memory than there is. Centroids are dense: use fewer clusters or fewer columns"
        )


class SparseSource(MemorySource):
    is_sparse = True
    holds_two_runs = False  # One takes most of the memory that a fit may.

    def __init__(self, block: Block, spherical: bool, pool: ThreadPool) -> None:
        super().__init__(block, spherical, pool)
        self.is_thin = block.points.sparse().is_thin = _is_thin(block, pool)

    def check_room(self, clusters: int) -> None:
        _check_room(clusters, self.width)

    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        """In one piece, since each piece would read the centroids anew."""
        return visit(self.block, self.pool)

    def within_columns(self, fold: Fold, shares: Doubles, means: Doubles) -> Doubles:
        return within_sparse_columns(fold, shares, means)

    def new_sums(self, clusters: int) -> Any:
        return SparseSums(self.summary.grid(), clusters, self.width)

    def start(self, reused: bool) -> Run:
        return SparseRun(self.block, self.pool)


class SparseRun(Run):
    def __init__(self, block: Block, pool: ThreadPool) -> None:
        self.block, self.pool = block, pool
        self.shard = SparseShard(block.points.sparse())

    def assign(self, centroids: Doubles, sums: Any) -> None:
        self.shard.assign(self.block.weights, centroids, sums, self.pool, False)

    def assign_updated(self, centroids: Doubles, sums: Any) -> None:
        self.shard.assign(self.block.weights, centroids, sums, self.pool, True)

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        self.shard.forget()  # The pass needs its memory, and few runs go on after one.
        return visit(self.block, self.shard.labels, self.pool)

    def labels(self) -> Labels:
        return self.block.for_users(self.shard.labels)
