"""A block of rows: how it is made from what users hold, checked and labelled."""

from typing import Any, NamedTuple

import numpy as np

from .._engine import ThreadPool, survey, unit_rows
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
from .._rows import DenseRows, Rows
from .._types import Doubles, Labels, Mask, Matrix

NO_CLUSTER = np.int32(-1)


class Block(NamedTuple):
    """Some neighbouring rows, at least one. Under the cosine metric they are unit rows.

    A row that belongs to no cluster has weight 0 here, and harmless values. So only the code that
    hands labels to users needs to know of it.
    """

    points: Rows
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

    def checked_extent(self, pool: ThreadPool) -> tuple[float, float]:
        """The largest magnitude and the smallest nonzero one. Refuses values out of range."""
        return _checked_extent(self.points, "points", self.first_row, pool)

    def checked_labels(self, centroids: Doubles, pool: ThreadPool) -> Labels:
        """Each row's nearest centroid. Refuses values out of range, in the same pass."""
        labels = self.points.labels_within(LARGEST, centroids, pool)
        if labels is None:
            refuse_values(self.points.dense(), "points", self.first_row)
        return labels


def checked_extent(
    matrix: Matrix, name: str, first_row: int, pool: ThreadPool
) -> tuple[float, float]:
    """As Block.checked_extent, for any argument."""
    return _checked_extent(DenseRows(matrix), name, first_row, pool)


def _checked_extent(rows: Rows, name: str, first_row: int, pool: ThreadPool) -> tuple[float, float]:
    extent = rows.survey(pool)
    if extent[0] > LARGEST:
        refuse_values(rows.dense(), name, first_row)
    return extent


def checked_unit_rows(matrix: Matrix, name: str, first_row: int, pool: ThreadPool) -> Doubles:
    """For centroids, of which none may be zero."""
    checked_extent(matrix, name, first_row, pool)
    units, zero_row = unit_rows(matrix, pool)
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
    pool: ThreadPool,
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
    if leeway is not None and survey(matrix, pool)[0] > LARGEST:
        absent = found if (found := excused_rows(matrix, leeway)).any() else None

    if width is not None and width != matrix.shape[1]:
        if absent is None or not absent.all():  # Missing vectors have no width of their own.
            refuse_ragged(f"points[{first_row}]", matrix.shape[1], "points[0]", width)
        matrix = np.zeros((len(matrix), width), matrix.dtype)
    if absent is None:
        block = Block(DenseRows(matrix), weights, first_row)
    else:
        matrix = copied(matrix, matrix.dtype)
        _stand_in(matrix, absent)
        block = Block(DenseRows(matrix), weights, first_row).without(absent)
    return _on_sphere(block, pool) if spherical else block


def _on_sphere(block: Block, pool: ThreadPool) -> Block:
    block.checked_extent(pool)
    matrix = block.points.dense()
    units, zero_row = unit_rows(matrix, pool)
    if zero_row is None:
        return block._replace(points=DenseRows(units))
    absent = np.zeros(len(units), bool) if block.absent is None else block.absent.copy()
    for rows in row_pieces(units.shape):
        absent[rows] |= ~matrix[rows].any(axis=1)
    _stand_in(units, absent)
    return block._replace(points=DenseRows(units)).without(absent)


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


def label_block(block: Block, centroids: Doubles, pool: ThreadPool) -> Labels:
    """The labels as users get them, for a block whose values are still to be checked."""
    return block.for_users(block.checked_labels(centroids, pool))
