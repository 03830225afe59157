"""The arguments of `clusters`, checked."""

from typing import Any, NamedTuple

import numpy as np

from .._api.choose_k import Choice
from .._api.clustering import Clustering
from .._api.maximin import Maximin
from .._engine import Team
from .._input import as_matrix, check_columns, check_widths, column_names
from .._input.values import is_sequence, unmasked
from .._sources import checked_extent, checked_unit_rows
from .._types import Integers, Matrix


class Scene(NamedTuple):
    points: Matrix
    axis_names: list[str]
    groups: Integers  # for each point, its cluster's place in `numbers`
    numbers: Integers  # the clusters' labels, rising
    centroids: Matrix | None  # one for each of `numbers`
    names: list[str] | None  # likewise


def checked_scene(points: Any, labels: Any, centroids: Any, names: Any) -> Scene:
    matrix = _checked_matrix(points, "points")
    columns = column_names(points) or [f"coordinate {at}" for at in range(matrix.shape[1])]
    axis_names = [str(column) for column in columns]
    if isinstance(labels, Choice):
        labels = labels.clustering
    if isinstance(labels, Clustering):
        check_columns(labels.columns, points)
        if labels.metric == "cosine":  # The centroids belong to the unit rows.
            matrix = checked_unit_rows(matrix, "points", 0, Team(1))
            axis_names = [f"{name} (unit rows)" for name in axis_names]
    if isinstance(labels, Clustering | Maximin):
        centroids = labels.centroids if centroids is None else centroids
        labels = labels.labels
    labels = _checked_labels(labels, len(matrix))
    if centroids is None:
        numbers, groups = np.unique(labels, return_inverse=True)
    else:
        centroids = _checked_matrix(centroids, "centroids")
        check_widths(matrix.shape[1], centroids.shape[1], "centroids")
        _check_covered("centroids", len(centroids), labels.max())
        numbers, groups = np.arange(len(centroids)), labels
    if names is not None:
        if not is_sequence(names):
            raise TypeError(f"names must be a list with a name for each cluster, not {names!r}")
        _check_covered("names", len(names), numbers[-1])
        listed = list(names)
        names = [str(listed[number]) for number in numbers]
    return Scene(matrix, axis_names, groups, numbers, centroids, names)


def _checked_matrix(data: Any, name: str) -> Matrix:
    matrix = as_matrix(data, name)
    checked_extent(matrix, name, 0, Team(1))
    return matrix


def _checked_labels(labels: Any, count: int) -> Integers:
    if labels is None:
        return np.zeros(count, np.int64)
    array = unmasked(np.asanyarray(labels), lambda row, *_: f"labels[{row}]")
    if array.ndim == 0 or array.dtype.kind not in "biu":
        found = f"values of type {array.dtype}" if array.ndim else type(labels).__name__
        raise TypeError(f"labels must be a result or an integer for each point, not {found}")
    if array.shape != (count,):
        raise ValueError(f"labels has the shape {array.shape}, but points has {count} rows")
    whole = array.astype(np.int64)
    if whole[row := whole.argmin()] < 0:
        raise ValueError(f"labels[{row}] is {array[row]}, but clusters are numbered from 0")
    return whole


def _check_covered(name: str, length: int, last: int) -> None:
    if last >= length:
        raise ValueError(f"{name} has a length of {length}, but there is a cluster {last}")
