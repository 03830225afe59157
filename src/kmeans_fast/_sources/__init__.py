"""Opens users' points as a source of the right kind."""

from typing import Any

import numpy as np

from .._engine import ThreadPool
from .._input import as_count, check_same_order
from .._input.sparse import is_sparse
from .._runtime.threads import usable_threads
from .base import Run, Source
from .block import NO_CLUSTER, Block, checked_extent, checked_unit_rows, label_block, load_block
from .files import FileSource
from .kinds import check_fixed_order, is_dask, is_stored
from .limited import LimitedSource
from .memory import MemorySource
from .nearest import Finder, unit_centroids
from .sparse import dense_centroids, open_sparse
from .stored import Storage


class Opened:
    """A context that gives the source, and afterwards frees it and joins its threads.

    A class, since contextlib's decorator would add a tenth to the shortest calls.
    """

    __slots__ = ("flat", "points", "pool", "skips_missing", "source", "spherical", "weights")

    def __init__(
        self,
        points: Any,
        weights: Any,
        spherical: bool,
        threads: int | None,
        flat: bool = False,
        skips_missing: bool = False,
    ) -> None:
        """With `flat`, a flat sequence of numbers is one column."""
        self.points, self.weights, self.spherical, self.flat = points, weights, spherical, flat
        self.skips_missing = skips_missing
        if weights is not None:
            check_same_order(weights, "weights", points)
            check_fixed_order(points=points, weights=weights)
        self.pool = ThreadPool(
            usable_threads if threads is None else as_count(threads, "threads", 1)
        )

    def __enter__(self) -> Source:
        self.pool.__enter__()
        try:
            self.source = _open(
                self.points, self.weights, self.spherical, self.pool, self.flat, self.skips_missing
            )
        except BaseException:
            self.pool.__exit__(None, None, None)
            raise
        return self.source

    def __exit__(self, *_: object) -> None:
        self.pool.__exit__(None, None, None)
        self.source.close()


def _open(
    points: Any, weights: Any, spherical: bool, pool: ThreadPool, flat: bool, skips: bool
) -> Source:
    # The commonest types are spared the other tests, which the shortest calls would feel.
    if type(points) is not np.ndarray and type(points) is not list:
        if is_sparse(points):
            return open_sparse(points, weights, spherical, pool, skips)
        if is_stored(points):
            return FileSource(Storage(points, weights, spherical, pool, flat, skips))
        if is_dask(points):
            from .dask import DaskSource

            return DaskSource(points, weights, spherical, pool, flat, skips)
    block = load_block(points, weights, 0, spherical, pool, flat, None, skips)
    return MemorySource(block, spherical, pool)
