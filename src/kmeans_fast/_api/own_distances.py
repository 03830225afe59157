"""Each row's distance to the centroid of its label, from one read of the points and no search."""

from functools import partial
from typing import Any

import numpy as np

from .._engine import ThreadPool
from .._input import EUCLIDEAN, check_columns, check_widths
from .._sources import Block
from .._sources.nearest import as_reported
from .._types import Doubles, Labels
from .clustering import Clustering
from .labelled import Labelled


def own_distances(clustering: Clustering, points: Any, threads: int | None) -> Doubles:
    check_columns(clustering.columns, points)
    with Labelled(points, clustering, None, EUCLIDEAN).opened(threads, False) as members:
        check_widths(members.source.width, clustering.centroids.shape[1], "the centroids")
        squares = np.concatenate(members.in_row_order(partial(_squares, clustering.centroids)))
        return as_reported(squares, members.source.spherical)


def _squares(centroids: Doubles, block: Block, labels: Labels, pool: ThreadPool) -> Doubles:
    block.checked_extent(pool)
    squares = block.points.measure(np.maximum(labels, 0), centroids, pool)
    squares[labels < 0] = np.nan
    return squares
