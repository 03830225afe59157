"""A block of rows: how it is made from what users hold, checked and labelled."""

from typing import Any, NamedTuple

import numpy as np

from .._engine import Shard, SparseRows, Team, label_unchecked, survey, unit_rows
from .._input import (
    LARGEST,
    as_matrix,
    as_weights,
    check_weight_count,
    refuse_values,
    refuse_zero_row,
)
from .._input.arrays import copied, row_pieces
from .._input.leeway import leeway_of
from .._input.limits import excused_rows, is_allowed
from .._input.rows import refuse_ragged
from .._types import Doubles, Labels, Mask, Matrix

NO_CLUSTER = np.int32(-1)


class Block(NamedTuple):
    """Some neighbouring rows, at least one. Under the cosine metric they are unit rows.

    A row that belongs to no cluster has weight 0 here, and harmless values. So only the code that
    hands labels to users needs to know of it.
    """

    points: Any  # a Matrix or SparseRows
    weights: Doubles | None
    first_row: int
    absent: Mask | None = None  # the rows of no cluster, if there are any
    counted: bool = False  # whether the user gave no weights, and these are only 1 or 0

    def piece(self, rows: slice) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        absent = None if self.absent is None else self.absent[rows]
        return Block(self.points[rows], weights, self.first_row + rows.start, absent, self.counted)

    def without(self, absent: Mask) -> "Block":
        """With these rows, which include any that were absent before, in no cluster."""
        weights = np.where(absent, 0.0, 1.0 if self.weights is None else self.weights)
        counted = self.counted or self.weights is None
        return Block(self.points, weights, self.first_row, absent, counted)

    def for_users(self, labels: Labels) -> Labels:
        """The engine's labels of these rows, with NO_CLUSTER for the absent ones."""
        return labels if self.absent is None else np.where(self.absent, NO_CLUSTER, labels)


def checked_extent(matrix: Matrix, name: str, first_row: int, team: Team) -> tuple[float, float]:
    """The largest magnitude and the smallest nonzero one. Refuses values out of range."""
    extent = survey(matrix, team)
    if extent[0] > LARGEST:
        refuse_values(matrix, name, first_row)
    return extent


def checked_unit_rows(matrix: Matrix, name: str, first_row: int, team: Team) -> Doubles:
    """For centroids, of which none may be zero."""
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


def load_block(
    points: Any,
    weights: Any,
    first_row: int,
    spherical: bool,
    team: Team,
    flat: bool = False,
    width: int | None = None,
    skips_missing: bool = False,
) -> Block:
    """Convert rows as users hold them. The range of their values is checked by a later pass.

    `flat` takes a flat sequence as one column. `width` is that of the other blocks.
    """
    weightless = absent = None
    if weights is not None:
        weights = as_weights(weights, None, first_row)
        weightless = None if np.count_nonzero(weights) == len(weights) else weights == 0
    matrix = as_matrix(points, "points", first_row, flat, weightless, skips_missing)
    if weights is not None:
        check_weight_count(len(weights), len(matrix))
    leeway = leeway_of(weightless, skips_missing, len(matrix))
    if leeway is not None and survey(matrix, team)[0] > LARGEST:
        absent = found if (found := excused_rows(matrix, leeway)).any() else None

    if width is not None and width != matrix.shape[1]:
        if absent is None or not absent.all():  # Missing vectors have no width of their own.
            refuse_ragged(f"points[{first_row}]", matrix.shape[1], "points[0]", width)
        matrix = np.zeros((len(matrix), width), matrix.dtype)
    block = Block(matrix, weights, first_row)
    if absent is not None:
        block = block._replace(points=copied(matrix, matrix.dtype)).without(absent)
        _stand_in(block.points, absent)
    return _on_sphere(block, team) if spherical else block


def _on_sphere(block: Block, team: Team) -> Block:
    checked_extent(block.points, "points", block.first_row, team)
    units, zero_row = unit_rows(block.points, team)
    if zero_row is None:
        return block._replace(points=units)
    absent = np.zeros(len(units), bool) if block.absent is None else block.absent.copy()
    for rows in row_pieces(units.shape):
        absent[rows] |= ~block.points[rows].any(axis=1)
    _stand_in(units, absent)
    return block._replace(points=units).without(absent)


def _stand_in(matrix: Matrix, absent: Mask) -> None:
    """Overwrite the absent rows with one that is present.

    Zeros would be slow: they tie between all unit centroids, and may lie far from the data.
    """
    row = int(absent.argmin())
    # A bad value must be blamed on its own row, not on a copy.
    usable = not absent[row] and is_allowed(matrix[row]).all()
    values = matrix[row].copy() if usable else 0
    for rows in row_pieces(matrix.shape):
        matrix[rows][absent[rows]] = values


def dense_form(points: Any) -> Matrix:
    return points.dense() if isinstance(points, SparseRows) else points


def column_of(points: Any, column: int) -> Doubles:
    if not isinstance(points, SparseRows):
        return np.asarray(points[:, column], np.float64)
    entries, values = np.flatnonzero(points.columns == column), np.zeros(len(points))
    values[points.starts.searchsorted(entries, "right") - 1] = points.values[entries]
    return values


def row_size(points: Any) -> int:
    """The values that a row holds, on average."""
    is_sparse = isinstance(points, SparseRows)
    return int(len(points.values) // len(points) + 1 if is_sparse else points.shape[1])


def prepared(points: Any, centroids: Any, team: Team) -> Any:
    """The centroids for many calls on pieces of these points. Sparse ones would read them anew."""
    return points.prepared(centroids, team) if isinstance(points, SparseRows) else centroids


def nearest_centroids(points: Any, centroids: Doubles, team: Team) -> Labels:
    if isinstance(points, SparseRows):
        return points.nearest(centroids, 1, team).ravel()
    shard = Shard(False)
    shard.assign(points, None, centroids, None, team)
    return shard.labels


def checked_labels(points: Any, centroids: Doubles, first_row: int, team: Team) -> Labels:
    """nearest_centroids, for points whose values are still to be checked."""
    if isinstance(points, SparseRows):  # They were checked when they were copied.
        return nearest_centroids(points, centroids, team)
    labels = label_unchecked(points, centroids, LARGEST, team)
    if labels is None:
        refuse_values(points, "points", first_row)
    return labels


def label_block(block: Block, centroids: Doubles, team: Team) -> Labels:
    """The labels as users get them, for a block whose values are still to be checked."""
    return block.for_users(checked_labels(block.points, centroids, block.first_row, team))
