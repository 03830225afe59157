"""Fixed centroids, and the nearest few of them to the rows of a block."""

from typing import Any

import numpy as np

from .._engine import PackedCentroids, SparseCentroids, SparseRows, Team, measure, rank_centroids
from .._types import Doubles, Labels, Matrix
from .block import NO_CLUSTER, Block, checked_extent, checked_labels, checked_unit_rows, label_block

# A shard packs the centroids anew, but then labels rows faster. That pays beyond this many rows.
_FEW_ROWS = 256
# For sparse rows, so many nonzeros of well-filled centroids are listed. The rest are read in place.
_LISTED_NONZEROS = 1 << 22


def unit_centroids(centroids: Matrix, name: str, team: Team) -> Doubles:
    """As reference.unit_centroid, for centroids whose values are checked."""
    count, width = centroids.shape
    squares = measure(centroids, np.zeros(count, np.int32), np.zeros((1, width)), team)
    is_unit = np.abs(squares - 1) <= (width + 4) * 2.0**-51
    if is_unit.all():
        return centroids.astype(np.float64, copy=False)
    return np.where(is_unit[:, None], centroids, checked_unit_rows(centroids, name, 0, team))


class Finder:
    """Packs the centroids when first needed. Threads may share it: at worst two of them pack."""

    def __init__(self, centroids: Doubles, spherical: bool) -> None:
        self.centroids, self.spherical = centroids, spherical
        self._packed: PackedCentroids | None = None
        self._nonzeros: SparseCentroids | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Finder, (self.centroids, self.spherical)

    def labels(self, block: Block, team: Team) -> Labels:
        """As label_block."""
        if isinstance(points := block.points, SparseRows):
            return block.for_users(points.nearest(self._for_sparse_rows(team), 1, team).ravel())
        if len(points) > _FEW_ROWS:
            return label_block(block, self.centroids, team)
        return block.for_users(self._ranked(block, 1, team)[0].ravel())

    def nearest(self, block: Block, count: int, team: Team) -> tuple[Labels, Doubles]:
        """Labels and distances as users get them, for a block whose values are to be checked."""
        if (
            count == 1
            and len(block.points) > _FEW_ROWS
            and not isinstance(block.points, SparseRows)
        ):
            labels = checked_labels(block.points, self.centroids, block.first_row, team)
            distances = measure(block.points, labels, self.centroids, team).reshape(-1, 1)
            labels = labels.reshape(-1, 1)
        else:
            labels, distances = self._ranked(block, count, team)
        if self.spherical:
            with np.errstate(under="ignore"):
                distances /= 2
        else:
            np.sqrt(distances, out=distances)
        if block.absent is not None:
            labels[block.absent], distances[block.absent] = NO_CLUSTER, np.nan
        return labels, distances

    def _for_sparse_rows(self, team: Team) -> SparseCentroids:
        if self._nonzeros is None:
            nonzeros = SparseCentroids(self.centroids, _LISTED_NONZEROS, team)
            nonzeros.prepare_to_rank(team)
            self._nonzeros = nonzeros
        return self._nonzeros

    def _ranked(self, block: Block, count: int, team: Team) -> tuple[Labels, Doubles]:
        if isinstance(points := block.points, SparseRows):
            centroids = self._for_sparse_rows(team)
            labels = points.nearest(centroids, count, team)
            return labels, points.measure(labels, centroids, team)
        checked_extent(block.points, "points", block.first_row, team)
        if self._packed is None:
            self._packed = PackedCentroids(self.centroids, team)
        return rank_centroids(block.points, self._packed, count, team)
