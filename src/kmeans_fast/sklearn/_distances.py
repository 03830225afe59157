"""How far points lie from given centroids."""

from functools import partial
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._refine import block_inertia
from .._sources import Block, Source
from .._sources.summary import exact_fraction, rounded
from .._types import Doubles, Labels

# Squared distances held at a time. Fewer stay in the cache; more take fewer calls.
_PIECE_VALUES = 1 << 19


def total_error(source: Source, centroids: Doubles) -> float:
    """The exact sum of weight × squared distance to the nearest centroid, rounded once."""
    return rounded(exact_fraction(source.fold(partial(_error, centroids), add)), "the inertia")


def _error(centroids: Doubles, block: Block, pool: ThreadPool) -> int:
    labels = block.checked_labels(centroids, pool)
    return block_inertia(centroids, block, labels, pool)


def labels_and_error(source: Source, centroids: Doubles) -> tuple[Labels, float]:
    """The labels and total_error, in one pass over checked points that are in this process."""
    labels = np.empty(source.summary.row_count, np.int32)

    def visit(block: Block, pool: ThreadPool) -> int:
        own = block.points.labels(centroids, pool)
        labels[block.first_row :][: len(own)] = block.for_users(own)
        return block_inertia(centroids, block, own, pool)

    return labels, rounded(exact_fraction(source.fold(visit, add)), "the inertia")


def fill_distances(source: Source, centroids: Doubles, table: NDArray[Any]) -> None:
    """Write each point's distances into its row. The source is in this process."""
    step = max(_PIECE_VALUES // len(centroids), 256)

    def fill(block: Block, pool: ThreadPool) -> None:
        points, first_row = block.points, block.first_row
        block.checked_extent(pool)
        rows = table[first_row : first_row + len(points)]
        ready = points.prepared(centroids, pool)
        for start in range(0, len(points), step):
            piece = slice(start, start + step)
            squares = points[piece].all_distances(ready, pool)
            if source.spherical:
                np.multiply(squares, 0.5, out=rows[piece])
            else:
                np.sqrt(squares, out=rows[piece])
        if block.absent is not None:
            rows[block.absent] = np.nan

    source.fold(fill, lambda *_: None)
