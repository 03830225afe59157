"""The arguments of `clusters`, checked."""

from typing import Any, NamedTuple

import numpy as np

from .._api.choose_k import Choice
from .._api.clustering import Clustering
from .._api.maximin import Maximin
from .._engine import Team
from .._input import as_matrix, check_columns, check_widths, column_names
from .._input.limits import is_allowed
from .._input.values import is_sequence, unmasked
from .._sources import NO_CLUSTER, checked_extent, load_block
from .._types import Integers, Matrix


class Scene(NamedTuple):
    points: Matrix
    axis_names: list[str]
    groups: Integers  # for each point, its cluster's place in `numbers`
    numbers: Integers  # the clusters' labels, rising
    centroids: Matrix | None  # one for each of `numbers`
    names: list[str] | None  # likewise
    strays: Matrix  # the points of no cluster that have a place, which `points` leaves out


def checked_scene(points: Any, labels: Any, centroids: Any, names: Any) -> Scene:
    if isinstance(labels, Choice):
        labels = labels.clustering
    spherical = isinstance(labels, Clustering) and labels.metric == "cosine"
    if isinstance(labels, Clustering):
        check_columns(labels.columns, points)
    if isinstance(labels, Clustering | Maximin):
        centroids = labels.centroids if centroids is None else centroids
        labels = labels.labels
    matrix, strays, labels = _checked_points(points, labels, spherical)
    columns = column_names(points) or ()
    if len(columns) != matrix.shape[1]:
        columns = tuple(f"coordinate {at}" for at in range(matrix.shape[1]))
    # The centroids of the cosine metric belong to the unit rows.
    axis_names = [f"{column}{' (unit rows)' if spherical else ''}" for column in columns]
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
    return Scene(matrix, axis_names, groups, numbers, centroids, names, strays)


def _checked_points(points: Any, labels: Any, spherical: bool) -> tuple[Matrix, Matrix, Integers]:
    """The points of the clusters, those of none that can be drawn, and the former's labels."""
    given = None if labels is None else _checked_labels(labels)
    if given is not None and (given == NO_CLUSTER).any():
        _check_count(given, len(points))
        matrix = as_matrix(points, "points", flat=True, weightless=given == NO_CLUSTER)
    else:
        matrix = as_matrix(points, "points", flat=True)
        given = np.zeros(len(matrix), np.int64) if given is None else given
        _check_count(given, len(matrix))
    members = given != NO_CLUSTER
    if not members.any():
        raise ValueError("labels are all -1, so there is no cluster to draw")
    block = load_block(matrix, members, 0, spherical, Team(1))
    checked_extent(block.points, "points", 0, Team(1))
    if block.absent is None and members.all():
        return block.points, block.points[:0], given
    drawn = block.points
    if block.absent is not None:  # A zero row stays at the origin, and NaN has no place.
        drawn = np.where(block.absent[:, None], matrix, drawn)
    return drawn[members], drawn[~members & is_allowed(drawn).all(axis=1)], given[members]


def _checked_matrix(data: Any, name: str) -> Matrix:
    matrix = as_matrix(data, name)
    checked_extent(matrix, name, 0, Team(1))
    return matrix


def _checked_labels(labels: Any) -> Integers:
    array = unmasked(np.asanyarray(labels), lambda row, *_: f"labels[{row}]")
    if array.ndim == 0 or array.dtype.kind not in "biu":
        found = f"values of type {array.dtype}" if array.ndim else type(labels).__name__
        raise TypeError(f"labels must be a result or an integer for each point, not {found}")
    whole = array.astype(np.int64)
    lowest = 0 if array.dtype.kind == "u" else NO_CLUSTER  # The largest unsigned ones wrap around.
    if whole.ndim == 1 and whole.size and whole[row := whole.argmin()] < lowest:
        raise ValueError(
            f"labels[{row}] is {array[row]}, but clusters are numbered from 0, and -1 means none"
        )
    return whole


def _check_count(labels: Integers, count: int) -> None:
    if labels.shape != (count,):
        raise ValueError(f"labels has the shape {labels.shape}, but points has {count} rows")


def _check_covered(name: str, length: int, last: int) -> None:
    if last >= length:
        raise ValueError(f"{name} has a length of {length}, but there is a cluster {last}")
