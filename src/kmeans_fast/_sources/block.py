"""A block of rows: how it is made from what users hold, checked and labelled."""

from typing import Any, NamedTuple

import numpy as np

from .._engine import Shard, Team, label_unchecked, survey, unit_rows
from .._input import (
    LARGEST,
    as_matrix,
    as_weights,
    check_weight_count,
    refuse_values,
    refuse_zero_row,
)
from .._types import Doubles, Labels, Matrix


class Block(NamedTuple):
    """Some neighbouring rows, at least one. Under the cosine metric they are unit rows."""

    points: Matrix
    weights: Doubles | None
    first_row: int


def checked_extent(matrix: Matrix, name: str, first_row: int, team: Team) -> tuple[float, float]:
    """The largest magnitude and the smallest nonzero one. Refuses values out of range."""
    extent = survey(matrix, team)
    if extent[0] > LARGEST:
        refuse_values(matrix, name, first_row)
    return extent


def checked_unit_rows(matrix: Matrix, name: str, first_row: int, team: Team) -> Doubles:
    checked_extent(matrix, name, first_row, team)
    units, zero_row = unit_rows(matrix, team)
    if zero_row is not None:
        refuse_zero_row(name, first_row + zero_row)
    return units


def check_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse points that are not a matrix with rows and columns, without reading them."""
    if len(shape) != 2 or 0 in shape:
        # A stand-in that takes no memory gets the message that the array itself would.
        as_matrix(np.broadcast_to(np.zeros((), dtype if dtype.names else None), shape), "points")


def check_weights_shape(shape: tuple[int, ...], row_count: int) -> None:
    """As check_shape, for weights."""
    if len(shape) != 1:
        as_weights(np.broadcast_to(0.0, shape), row_count)
    check_weight_count(shape[0], row_count)


def load_block(points: Any, weights: Any, first_row: int, spherical: bool, team: Team) -> Block:
    """Convert rows as users hold them. The range of their values is checked by a later pass."""
    matrix = as_matrix(points, "points", first_row)
    if weights is not None:
        weights = as_weights(weights, len(matrix), first_row)
    if spherical:
        matrix = checked_unit_rows(matrix, "points", first_row, team)
    return Block(matrix, weights, first_row)


def nearest_centroids(points: Matrix, centroids: Doubles, team: Team) -> Labels:
    shard = Shard(False)
    shard.assign(points, None, centroids, None, team)
    return shard.labels


def checked_labels(points: Matrix, centroids: Doubles, first_row: int, team: Team) -> Labels:
    """nearest_centroids, for points whose values are still to be checked."""
    labels = label_unchecked(points, centroids, LARGEST, team)
    if labels is None:
        refuse_values(points, "points", first_row)
    return labels
