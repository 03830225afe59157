"""The arguments of `clusters`, checked."""

from typing import Any, NamedTuple

import numpy as np

from .._api.labelled import unpacked
from .._api.maximin import Maximin
from .._engine import ThreadPool
from .._input import as_matrix, check_columns, check_same_order, check_widths, column_names
from .._input.labels import as_grouping, check_label_count
from .._input.limits import is_allowed
from .._input.values import is_sequence
from .._sources import NO_CLUSTER, checked_extent, load_block
from .._sources.kinds import check_fixed_order
from .._types import Integers, Labels, Matrix


class Scene(NamedTuple):
    points: Matrix
    axis_names: list[str]
    groups: Labels  # for each point, its cluster's place in `numbers`
    numbers: Integers  # the clusters' labels, rising
    centroids: Matrix | None  # one for each of `numbers`
    names: list[str] | None  # likewise
    unclustered: Matrix  # the points of no cluster that have a place, which `points` leaves out
    marks_means: bool  # whether the marks go at the means of the points, not at `centroids`


def checked_scene(points: Any, labels: Any, centroids: Any, names: Any) -> Scene:
    brought = unpacked(labels)
    spherical = brought.metric == "cosine"
    check_columns(brought.columns, points)
    check_same_order(brought.labels, "labels", points)
    check_fixed_order(points=points, labels=brought.labels)
    # A result's centroids are in the units of its fit, which need not be those that are drawn.
    marks_means = centroids is None or spherical
    centroids = brought.centroids if centroids is None else centroids
    given, numbers = (
        (None, np.zeros(1, np.int64)) if labels is None else as_grouping(brought.labels)
    )
    if numbers.dtype.kind == "U":  # Text is numbered in its sorted order.
        names, numbers = numbers if names is None else names, np.arange(len(numbers))
    matrix, unclustered, groups = _checked_points(points, given, spherical)
    columns = column_names(points) or ()
    if len(columns) != matrix.shape[1]:
        columns = tuple(f"coordinate {at}" for at in range(matrix.shape[1]))
    # The centroids of the cosine metric belong to the unit rows.
    axis_names = [f"{column}{' (unit rows)' if spherical else ''}" for column in columns]
    if isinstance(labels, Maximin) and marks_means:
        centroids, marks_means = matrix[labels.indices], False
    if centroids is not None:
        centroids = _checked_matrix(centroids, "centroids")
        check_widths(matrix.shape[1], centroids.shape[1], "centroids")
        _check_covered("centroids", len(centroids), numbers[-1])
        numbers, groups = np.arange(len(centroids)), numbers[groups].astype(np.int32)
    if names is not None:
        if not is_sequence(names):
            raise TypeError(f"names must be a list with a name for each cluster, not {names!r}")
        _check_covered("names", len(names), numbers[-1])
        listed = list(names)
        names = [str(listed[number]) for number in numbers]
    return Scene(matrix, axis_names, groups, numbers, centroids, names, unclustered, marks_means)


def _checked_points(
    points: Any, given: Labels | None, spherical: bool
) -> tuple[Matrix, Matrix, Labels]:
    """The points of the clusters, those of none that can be drawn, and the former's groups."""
    if given is not None and (given == NO_CLUSTER).any():
        check_label_count(len(given), len(points))
        matrix = as_matrix(points, "points", flat=True, weightless=given == NO_CLUSTER)
    else:
        matrix = as_matrix(points, "points", flat=True)
        given = np.zeros(len(matrix), np.int32) if given is None else given
        check_label_count(len(given), len(matrix))
    if matrix.dtype in (np.float16, np.int8):  # numpy's differences of these could overflow.
        matrix = matrix.astype(np.float32)
    members = given != NO_CLUSTER
    block = load_block(matrix, members, 0, spherical, ThreadPool(1))
    block.checked_extent(ThreadPool(1))
    drawn = block.points.dense()
    if block.absent is None and members.all():
        return drawn, drawn[:0], given
    if block.absent is not None:  # A zero row stays at the origin, and NaN has no place.
        drawn = np.where(block.absent[:, None], matrix, drawn)
    return drawn[members], drawn[~members & is_allowed(drawn).all(axis=1)], given[members]


def _checked_matrix(data: Any, name: str) -> Matrix:
    matrix = as_matrix(data, name)
    checked_extent(matrix, name, 0, ThreadPool(1))
    return matrix


def _check_covered(name: str, length: int, last: int) -> None:
    if last >= length:
        raise ValueError(f"{name} has a length of {length}, but there is a cluster {last}")
