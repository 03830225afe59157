"""Centroids that answer for new points."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._input import (
    FlatRowsError,
    NoRowsError,
    as_count,
    as_matrix,
    check_columns,
    check_metric,
    check_widths,
    skips_missing,
)
from .._input.frames import is_frame
from .._input.names import centroid_columns
from .._sources import Finder, Opened, Source, checked_extent, unit_centroids
from .._types import Doubles
from .model_file import read_model, write_model
from .result import Result


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Model(Result):
    """Centroids, their metric and their columns' names. Immutable, so threads may share it.

    Attributes:
        centroids: a k × d float64 array; unit rows under the cosine metric.
        metric: "euclidean" or "cosine".
        columns: the names that a table of points must have, or None.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    centroids: Doubles
    metric: str
    columns: tuple[Any, ...] | None

    def __init__(self, centroids: Any, *, metric: str = "euclidean", columns: Any = None) -> None:
        """Copy the centroids. A table of them brings its own column names."""
        check_metric(metric)
        with ThreadPool(1) as pool:
            table = as_matrix(centroids, "centroids").astype(np.float64)
            checked_extent(table, "centroids", 0, pool)
            if metric == "cosine":
                table = unit_centroids(table, "centroids", pool)
        names = centroid_columns(columns, centroids, table.shape[1])
        vars(self).update(centroids=table, metric=str(metric), columns=names)
        self.__post_init__()

    def predict(
        self, points: Any, *, missing: str = "refuse", threads: int | None = None
    ) -> NDArray[np.int32]:
        """Return each point's nearest centroid, exactly; a tie goes to the lower index.

        Under the cosine metric a zero row gets -1, and with `missing="skip"` so does a row with
        NaN or a missing value. With one column, `points` may be flat.
        """
        try:
            with self._opened(points, missing, threads) as source:
                labels: NDArray[np.int32] = self._checked(source).label(self._finder)
        except (NoRowsError, FlatRowsError) as error:
            self._check_empty(error, points)
            return np.zeros(0, np.int32)
        return labels

    def nearest(
        self, points: Any, count: int = 1, *, missing: str = "refuse", threads: int | None = None
    ) -> tuple[NDArray[np.int32], Doubles]:
        """Return the labels of each point's `count` nearest centroids, and its distances to them.

        Both are n × count, nearest first and exact; a tie goes to the lower index. Distances are
        Euclidean, or 1 - cos under the cosine metric. A row of no cluster gets -1 and NaN.
        """
        count = as_count(count, "count", 1)
        clusters = len(self.centroids)
        if count > clusters:
            raise ValueError(
                f"count must be at most the number of centroids, {clusters}, not {count}"
            )
        try:
            with self._opened(points, missing, threads) as source:
                return self._checked(source).nearest(self._finder, count)
        except (NoRowsError, FlatRowsError) as error:
            self._check_empty(error, points)
            return np.zeros((0, count), np.int32), np.zeros((0, count))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .npz file at exactly this path. If that fails, an older file is left whole."""
        write_model(path, self.centroids, self.metric, self.columns)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read what `save` wrote. Nothing is unpickled; any other file is a ValueError."""
        centroids, metric, columns = read_model(path)
        try:
            return cls(centroids, metric=metric, columns=columns)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{os.fspath(path)!r} holds no valid model: {error}") from None

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.centroids, self.metric == "cosine")

    def _opened(self, points: Any, missing: str, threads: int | None) -> Opened:
        if type(points) is not np.ndarray:
            check_columns(self.columns, points)
        spherical, flat = self.metric == "cosine", self.centroids.shape[1] == 1
        return Opened(points, None, spherical, threads, flat, skips_missing(missing))

    def _checked(self, source: Source) -> Source:
        if source.width != (width := self.centroids.shape[1]):
            source.assume_width(width)
            check_widths(source.width, width, "the centroids")
        return source

    def _check_empty(self, error: NoRowsError | FlatRowsError, points: Any) -> None:
        """Return only if the points have no rows, and are not known to have another width."""
        width = self.centroids.shape[1]
        if isinstance(error, FlatRowsError):
            raise ValueError(
                f"points is a flat sequence, but needs rows of {width} coordinates: write a single "
                "point as [points] or numpy.reshape(points, (1, -1))"
            ) from None
        # A table's one column may be of vectors.
        if len(error.shape) == 2 and not (is_frame(points) and error.shape[1] == 1):
            check_widths(error.shape[1] or width, width, "the centroids")

    def __repr__(self) -> str:
        clusters, width = self.centroids.shape
        cosine = ", metric='cosine'" if self.metric == "cosine" else ""
        return f"Model(clusters={clusters}, dimensions={width}{cosine})"
