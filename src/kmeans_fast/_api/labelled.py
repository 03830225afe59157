"""What `labels` may be: a result, a fitted estimator, or a label for each row."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from .._input import (
    EUCLIDEAN,
    Names,
    as_weights,
    check_metric,
    check_not_vanishing,
    check_same_order,
)
from .._input.labels import Grouping, as_grouping, check_label_count
from .._input.sparse import is_sparse
from .._sources import Opened
from .._sources.kinds import check_fixed_order, is_dask, is_stored
from .._sources.members import Members
from .choice import Choice
from .clustering import Clustering
from .maximin import Maximin


class Brought(NamedTuple):
    labels: Any
    centroids: Any = None
    metric: str = "euclidean"
    columns: Names = None


def unpacked(labels: Any) -> Brought:
    if isinstance(labels, Choice):
        labels = labels.clustering
    if isinstance(labels, Clustering):
        return Brought(labels.labels, labels.centroids, labels.metric, labels.columns)
    if isinstance(labels, Maximin):
        return Brought(labels.labels, labels.centroids)
    if not hasattr(type(labels), "fit"):
        return Brought(labels)
    if not hasattr(labels, "labels_"):
        raise ValueError(f"labels is a {type(labels).__name__} without labels_; fit it first")
    names = getattr(labels, "feature_names_in_", None)
    return Brought(
        labels.labels_,
        getattr(labels, "cluster_centers_", None),
        "cosine" if getattr(labels, "metric", None) == "cosine" else "euclidean",
        None if names is None else tuple(names.tolist()),
    )


class Labelled:
    """Points with their checked labels. Nothing has read the points yet."""

    def __init__(self, points: Any, labels: Any, weights: Any, metric: str) -> None:
        check_metric(metric)
        labels, centroids, own_metric, _ = unpacked(labels)
        check_same_order(labels, "labels", points)
        check_same_order(weights, "weights", points)
        check_fixed_order(points=points, labels=labels, weights=weights)
        if is_dask(labels) or is_dask(weights):
            from .._sources.dask.held import held_together

            # Computed apart, the parts of a shuffled frame would get different orders of rows.
            points, labels, weights = held_together(points, labels, weights)
        self.points, self.weights = points, weights
        self.metric = own_metric if metric is EUCLIDEAN else metric
        self.grouping: Grouping = as_grouping(labels, None if centroids is None else len(centroids))
        self.is_counted = False  # whether the points are known to have a row for each label
        row_count = len(self.grouping.groups)
        with suppress(TypeError, ValueError, IndexError):  # Opening the points explains, or counts.
            has_shape = is_sparse(points) or is_stored(points)
            row_count = points.shape[0] if has_shape else len(points)
            self.is_counted = not is_dask(points)
        check_label_count(len(self.grouping.groups), row_count)

    @contextmanager
    def opened(self, threads: int | None, surveys: bool = True) -> Iterator[Members]:
        """Rows of no cluster get weight 0, so their values may be anything.

        A caller whose only pass checks the values itself can do without `surveys`.
        """
        groups, clusters = self.grouping
        weights = self.weights
        if weights is not None:
            weights = as_weights(np.asarray(weights) if is_dask(weights) else weights, len(groups))
        if groups.min() < 0:
            weights = np.where(groups < 0, 0.0, 1.0 if weights is None else weights)
        with Opened(self.points, weights, self.metric == "cosine", threads, flat=True) as source:
            if surveys or not self.is_counted:
                check_label_count(len(groups), source.summary.row_count)
                check_not_vanishing(source.summary.largest)
            yield Members(source, groups, len(clusters))
