"""Fixed centroids, and the nearest few of them to the rows of a block."""

from typing import Any

import numpy as np

from .._engine import ThreadPool, measure
from .._rows import Rows
from .._types import Doubles, Labels, Matrix
from .block import NO_CLUSTER, Block, checked_unit_rows, label_block


def unit_centroids(centroids: Matrix, name: str, pool: ThreadPool) -> Doubles:
    """As reference.unit_centroid, for centroids whose values are checked."""
    count, width = centroids.shape
    squares = measure(centroids, np.zeros(count, np.int32), np.zeros((1, width)), pool)
    is_unit = np.abs(squares - 1) <= (width + 4) * 2.0**-51
    if is_unit.all():
        return centroids.astype(np.float64, copy=False)
    return np.where(is_unit[:, None], centroids, checked_unit_rows(centroids, name, 0, pool))


def as_reported(squares: Doubles, spherical: bool) -> Doubles:
    """In place, from the contract's distances to those that users get: lengths, or 1 - cos."""
    with np.errstate(under="ignore"):
        return np.divide(squares, 2, out=squares) if spherical else np.sqrt(squares, out=squares)


class Finder:
    """Packs the centroids when first needed. Threads may share it: at worst two of them pack."""

    def __init__(self, centroids: Doubles, spherical: bool) -> None:
        self.centroids, self.spherical = centroids, spherical
        self._packed: dict[type, Any] = {}  # for each kind of rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Finder, (self.centroids, self.spherical)

    def labels(self, block: Block, pool: ThreadPool) -> Labels:
        """As label_block."""
        if not block.points.gains_from_packed:
            return label_block(block, self.centroids, pool)
        block.checked_extent(pool)
        labels = block.points.nearest(self._packed_for(block.points, pool), 1, pool)
        return block.for_users(labels.ravel())

    def nearest(self, block: Block, count: int, pool: ThreadPool) -> tuple[Labels, Doubles]:
        """Labels and distances as users get them, for a block whose values are to be checked."""
        if count == 1 and not block.points.gains_from_packed:
            labels = block.checked_labels(self.centroids, pool)
            distances = block.points.measure(labels, self.centroids, pool).reshape(-1, 1)
            labels = labels.reshape(-1, 1)
        else:
            block.checked_extent(pool)
            labels, distances = block.points.rank(self._packed_for(block.points, pool), count, pool)
        as_reported(distances, self.spherical)
        if block.absent is not None:
            labels[block.absent], distances[block.absent] = NO_CLUSTER, np.nan
        return labels, distances

    def _packed_for(self, rows: Rows, pool: ThreadPool) -> Any:
        if type(rows) not in self._packed:
            self._packed[type(rows)] = rows.pack(self.centroids, pool)
        return self._packed[type(rows)]
