"""Dense and sparse rows behind one interface, so that no algorithm has to ask which it has."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._engine import CsrMatrix, Grid, PackedCentroids, SparseCentroids, SparseSums, Sums, ThreadPool
from ._types import Doubles, Hashes, Labels, Matrix

# A shard packs the centroids anew, but then labels dense rows faster. That pays beyond this many.
_FEW_ROWS = 256
# Sparse rows list up to this many nonzeros of well-filled centroids, and read the rest in place.
_LISTED_NONZEROS = 1 << 22


class Rows(Protocol):
    """Distances are the contract's, and so squared. Labels are valid indices of the centroids.

    Where `centroids` is typed Any, it is a matrix, or what `prepared` made of one.
    """

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the stored values."""

    @property
    def values_per_row(self) -> int:
        """How many are stored, on average."""

    @property
    def native(self) -> Matrix | CsrMatrix:
        """As the engine's search takes them."""

    @property
    def gains_from_packed(self) -> bool:
        """Whether `nearest` on centroids that are packed already is quicker than `labels`."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | NDArray[Any], /) -> Self: ...

    def dense(self) -> Matrix:
        """Dense rows give their own matrix, not a copy."""

    def sparse(self) -> "SparseRows": ...

    def column(self, index: int) -> Doubles: ...

    def followed_by(self, others: list[Any]) -> Self:
        """With more rows of the same kind."""

    def survey(self, pool: ThreadPool) -> tuple[float, float]:
        """The largest magnitude, or infinity if there is a NaN, and the smallest nonzero one."""

    def hashes(self, key: int, pool: ThreadPool) -> Hashes:
        """They depend on the key and the values alone, not on how those are stored."""

    def prepared(self, centroids: Doubles, pool: ThreadPool) -> Any:
        """The centroids in a form that serves many calls on pieces of these rows."""

    def labels(self, centroids: Doubles, pool: ThreadPool) -> Labels:
        """Each row's nearest centroid."""

    def labels_within(self, largest: float, centroids: Doubles, pool: ThreadPool) -> Labels | None:
        """As labels, for unchecked rows: None if a value is NaN or above `largest` in magnitude."""

    def measure(self, labels: Labels, centroids: Any, pool: ThreadPool) -> Doubles:
        """Each row's distance to the centroid of its label."""

    def all_distances(self, centroids: Any, pool: ThreadPool) -> Doubles: ...

    def pack(self, centroids: Doubles, pool: ThreadPool) -> Any:
        """For `nearest` and `rank` on any rows of this kind. Threads may share the result."""

    def nearest(self, packed: Any, count: int, pool: ThreadPool) -> Labels:
        """Each row's `count` nearest centroids, the nearest first."""

    def rank(self, packed: Any, count: int, pool: ThreadPool) -> tuple[Labels, Doubles]:
        """As nearest, with the distances."""

    def summed_lengths(
        self, probes: Any, powers: Doubles, labels: Labels, pool: ThreadPool
    ) -> NDArray[np.uint64]:
        """As _engine.probe_lengths, for probes of the same kind."""

    def sums(
        self, grid: Grid, clusters: int, weights: Doubles | None, labels: Labels, pool: ThreadPool
    ) -> Sums | SparseSums:
        """Each cluster's exact sum. A label of -1 leaves its row out."""


class DenseRows:
    __slots__ = ("native", "shape")

    def __init__(self, matrix: Matrix) -> None:
        self.native = matrix
        self.shape: tuple[int, int] = matrix.shape

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.native,)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.native.dtype

    @property
    def values_per_row(self) -> int:
        return self.shape[1]

    @property
    def gains_from_packed(self) -> bool:
        return self.shape[0] <= _FEW_ROWS

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | NDArray[Any], /) -> Self:
        return type(self)(self.native[rows])

    def dense(self) -> Matrix:
        return self.native

    def sparse(self) -> "SparseRows":
        rows, columns = np.nonzero(self.native)
        starts = np.searchsorted(rows, np.arange(len(self) + 1)).astype(np.int64)
        values = self.native[rows, columns].astype(np.float64)
        return SparseRows(starts, columns.astype(np.int32), values, self.shape[1])

    def column(self, index: int) -> Doubles:
        return np.asarray(self.native[:, index], np.float64)

    def followed_by(self, others: list[Self]) -> Self:
        if not others:
            return self
        return type(self)(np.concatenate([rows.native for rows in [self, *others]]))

    def survey(self, pool: ThreadPool) -> tuple[float, float]:
        return _engine.survey(self.native, pool)

    def hashes(self, key: int, pool: ThreadPool) -> Hashes:
        return _engine.hash_rows(self.native, key, pool)

    def prepared(self, centroids: Doubles, pool: ThreadPool) -> Doubles:
        return centroids

    def labels(self, centroids: Doubles, pool: ThreadPool) -> Labels:
        shard = _engine.Shard(False)
        _engine.assign(shard, self.native, None, centroids, None, pool)
        return shard.labels

    def labels_within(self, largest: float, centroids: Doubles, pool: ThreadPool) -> Labels | None:
        return _engine.label_unchecked(self.native, centroids, largest, pool)

    def measure(self, labels: Labels, centroids: Doubles, pool: ThreadPool) -> Doubles:
        return _engine.measure(self.native, labels, centroids, pool)

    def all_distances(self, centroids: Doubles, pool: ThreadPool) -> Doubles:
        return _engine.all_distances(self.native, centroids, pool)

    def pack(self, centroids: Doubles, pool: ThreadPool) -> PackedCentroids:
        return PackedCentroids(centroids, pool)

    def nearest(self, packed: PackedCentroids, count: int, pool: ThreadPool) -> Labels:
        return _engine.rank_centroids(self.native, packed, count, pool)[0]

    def rank(self, packed: PackedCentroids, count: int, pool: ThreadPool) -> tuple[Labels, Doubles]:
        return _engine.rank_centroids(self.native, packed, count, pool)

    def summed_lengths(
        self, probes: Self, powers: Doubles, labels: Labels, pool: ThreadPool
    ) -> NDArray[np.uint64]:
        return _engine.probe_lengths(probes.native, powers, self.native, labels, pool)

    def sums(
        self, grid: Grid, clusters: int, weights: Doubles | None, labels: Labels, pool: ThreadPool
    ) -> Sums:
        sums = Sums(grid, clusters, self.shape[1])
        _engine.tally(sums, self.native, weights, labels, pool)
        return sums


def _received(matrix: Matrix) -> DenseRows:
    """An array that comes over the network may start at any byte."""
    return DenseRows(np.require(matrix, requirements="A"))


class SparseRows(CsrMatrix):
    """The engine's class has the methods that are not here."""

    __slots__ = ()
    dtype = np.dtype(np.float64)
    gains_from_packed = True

    @property
    def values_per_row(self) -> int:
        return len(self.values) // len(self) + 1

    @property
    def native(self) -> Self:
        return self

    def sparse(self) -> Self:
        return self

    def column(self, index: int) -> Doubles:
        entries, values = np.flatnonzero(self.columns == index), np.zeros(len(self))
        values[self.starts.searchsorted(entries, "right") - 1] = self.values[entries]
        return values

    def followed_by(self, others: list[Self]) -> Self:
        if not others:
            return self
        parts = [self, *others]
        lengths = np.concatenate([np.diff(rows.starts) for rows in parts])
        columns = np.concatenate([rows.columns for rows in parts])
        values = np.concatenate([rows.values for rows in parts])
        starts = np.append(np.int64(0), lengths.cumsum())
        return type(self)(starts, columns, values, self.shape[1], self.is_thin)

    def labels(self, centroids: Doubles, pool: ThreadPool) -> Labels:
        return self.nearest(centroids, 1, pool).ravel()

    def labels_within(self, largest: float, centroids: Doubles, pool: ThreadPool) -> Labels | None:
        return self.labels(centroids, pool) if self.survey(pool)[0] <= largest else None

    def pack(self, centroids: Doubles, pool: ThreadPool) -> SparseCentroids:
        packed = SparseCentroids(centroids, _LISTED_NONZEROS, pool)
        packed.prepare_to_rank(pool)
        return packed

    def rank(self, packed: SparseCentroids, count: int, pool: ThreadPool) -> tuple[Labels, Doubles]:
        labels = self.nearest(packed, count, pool)
        return labels, self.measure(labels, packed, pool)

    def summed_lengths(
        self, probes: Self, powers: Doubles, labels: Labels, pool: ThreadPool
    ) -> NDArray[np.uint64]:
        return _engine.sparse_lengths(probes, powers, self, labels, pool)

    def sums(
        self, grid: Grid, clusters: int, weights: Doubles | None, labels: Labels, pool: ThreadPool
    ) -> SparseSums:
        sums = SparseSums(grid, clusters, self.shape[1])
        sums.tally(self, weights, labels, pool)
        return sums
