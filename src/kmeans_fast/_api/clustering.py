"""The result of a fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Doubles
from .model import Model
from .result import Result
from .tables import figure


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Centroids, with the labels and the story of the run that found them. Immutable.

    Attributes:
        centroids: a k × d float64 array.
        labels: each point's nearest centroid, as int32; lazy for Dask points, and for a Dask
            frame a series on its index. -1 marks a row of no cluster: a zero row under the cosine
            metric, a skipped row, or a row of weight 0 whose values would otherwise be refused.
        sizes: each cluster's count of points (int64) or, with weights, their sum (float64).
        inertia: the sum of weight × squared distance to the centroid.
        iterations: the rounds of the last Lloyd run on all points.
        converged: whether its last round changed no centroid.
        moved: for each of its rounds, the count or weight of the points that changed cluster.
        metric: "euclidean" or "cosine".
        columns: the column names, after a fit on a table that has some.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    centroids: Doubles
    labels: NDArray[np.int32]
    sizes: NDArray[Any]
    inertia: float
    iterations: int
    converged: bool
    moved: NDArray[Any]
    metric: str
    columns: tuple[Any, ...] | None

    @cached_property
    def model(self) -> Model:
        """The centroids, metric and columns alone: what it takes to answer for new points."""
        return Model(self.centroids, metric=self.metric, columns=self.columns)

    def predict(
        self, points: Any, *, missing: str = "refuse", threads: int | None = None
    ) -> NDArray[np.int32]:
        """Return each point's nearest centroid, exactly; a tie goes to the lower index.

        Under the cosine metric a zero row gets -1, and with `missing="skip"` so does a row with
        NaN or a missing value. With one column, `points` may be flat.
        """
        return self.model.predict(points, missing=missing, threads=threads)

    def nearest(
        self, points: Any, count: int = 1, *, missing: str = "refuse", threads: int | None = None
    ) -> tuple[NDArray[np.int32], Doubles]:
        """Return each point's `count` nearest centroids and its distances, as `Model.nearest`."""
        return self.model.nearest(points, count, missing=missing, threads=threads)

    def distances(self, points: Any, *, threads: int | None = None) -> Doubles:
        """Return each row's distance to the centroid of its label, without searching again.

        `points` are the rows that were clustered, in their order. Distances are Euclidean, or
        1 - cos under the cosine metric. A row of no cluster gets NaN.
        """
        from .own_distances import own_distances  # It needs this class.

        return own_distances(self, points, threads)

    def __repr__(self) -> str:
        clusters, width = self.centroids.shape
        cosine = ", metric='cosine'" if self.metric == "cosine" else ""
        count = self.labels.shape[0]  # That of a Dask series would have to be computed.
        points = f"points={count}, " if isinstance(count, int) else ""
        sizes = f"sizes={figure(self.sizes.min())} to {figure(self.sizes.max())}"
        return (
            f"Clustering(clusters={clusters}, {points}dimensions={width}, {sizes}, "
            f"inertia={self.inertia:.6g}, iterations={self.iterations}, "
            f"converged={self.converged}{cosine})"
        )
