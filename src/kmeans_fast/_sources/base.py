"""What the algorithms need of points, wherever those are kept: passes over blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._engine import Shard, Sums, Team, label_unchecked, survey, unit_rows
from .._input import (
    LARGEST,
    as_matrix,
    as_weights,
    check_weight_count,
    refuse_values,
    refuse_zero_row,
)
from .._types import Doubles, Labels, Matrix

Result = TypeVar("Result")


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
    shard = Shard(1)
    shard.assign(points, None, centroids, None, team)
    return shard.labels


def checked_labels(points: Matrix, centroids: Doubles, first_row: int, team: Team) -> Labels:
    """nearest_centroids, for points whose values are still to be checked."""
    labels = label_unchecked(points, centroids, LARGEST, team)
    if labels is None:
        refuse_values(points, "points", first_row)
    return labels


class Run(ABC):
    """The shards of a source: what is remembered of its rows from round to round."""

    @abstractmethod
    def assign(self, centroids: Doubles, sums: Sums) -> None:
        """Label every row, and record in `sums` how that differs from the previous labels.

        There are as many centroids in each call. The caller changes them in place afterwards.
        """

    @abstractmethod
    def fold(
        self,
        visit: Callable[[Block, Labels, Team], Result],
        combine: Callable[[Result, Result], Result],
    ) -> Result:
        """As Source.fold, with each block's latest labels."""

    @abstractmethod
    def labels(self) -> Any:
        """The latest labels of all rows, as users get them. A later round may change them."""


class Source(ABC):
    """Points and their weights, for the length of one call."""

    width: int
    spherical: bool
    team: Team
    is_sparse = False  # Blocks are always dense, but rows that are kept had better not be.

    @abstractmethod
    def fold(
        self, visit: Callable[[Block, Team], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Visit every block, and combine the results in any order and grouping.

        Both functions pickle, and leave their arguments unchanged.
        """

    @abstractmethod
    def start(self, rounds: int) -> Run:
        """Begin a run that may take so many rounds."""

    @abstractmethod
    def predict(self, centroids: Doubles) -> Any:
        """Check the values, and return each row's label as users get them."""

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Free what the source and its runs hold outside this process."""
