"""The rows that the search keeps: a matrix, or sparse rows if the points are sparse.

A sample of wide sparse points would not fit in memory as a matrix. Each function here gives the
same values for both forms, so the search finds the same centroids.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _engine, _sources
from .._engine import Team
from .._sources import Block, FileSource, MemorySource, Source, SparseRows, Storage
from .._types import Doubles, Labels, Matrix

Kept: TypeAlias = Matrix | SparseRows

# Values copied at a time. More take fewer calls; fewer, less memory and a shorter wait for Ctrl-C.
_PIECE_VALUES = 1 << 22


def take(points: Kept, rows: NDArray[np.integer[Any]]) -> Kept:
    """A copy of some rows, in which every zero is +0.0."""
    if isinstance(points, SparseRows):
        return SparseRows(points.matrix[rows])
    taken = np.empty((len(rows), points.shape[1]), points.dtype)
    for piece in _pieces(taken):
        np.add(points.take(rows[piece], axis=0), 0, out=taken[piece])
    return taken


def head(points: Kept, count: int) -> Kept:
    return SparseRows(points.matrix[:count]) if isinstance(points, SparseRows) else points[:count]


def joined(one: Any, other: Any) -> Kept:
    """Both are of the same form."""
    return one.followed_by(other) if isinstance(one, SparseRows) else np.concatenate([one, other])


def narrowed(points: Kept) -> Matrix:
    """A matrix whose rows have the same distances to each other. A zero gap adds nothing."""
    return points.used_columns() if isinstance(points, SparseRows) else points


def smallest_magnitude(points: Kept, team: Team) -> float:
    """Among the values that are not zero."""
    values = points.matrix.data.reshape(-1, 1) if isinstance(points, SparseRows) else points
    return _engine.survey(values, team)[1]


def source_of(points: Kept, weights: Doubles, spherical: bool, team: Team) -> Source:
    if isinstance(points, SparseRows):
        assert not spherical  # Storage would normalise the unit rows a second time.
        return FileSource(Storage(points, weights, False, team))
    return MemorySource(Block(points, weights, 0), spherical, team)


def nearest_centroids(points: Kept, centroids: Doubles, team: Team) -> Labels:
    return _piecewise(points, lambda piece, _: _sources.nearest_centroids(piece, centroids, team))


def measure(
    points: Kept, labels: Labels, centroids: Doubles, team: Team, choices: Labels | None = None
) -> Doubles:
    return _piecewise(
        points, lambda piece, rows: _engine.measure(piece, labels[rows], centroids, team, choices)
    )


def _piecewise(points: Kept, visit: Callable[[Matrix, slice], NDArray[Any]]) -> NDArray[Any]:
    if not isinstance(points, SparseRows):
        return visit(points, slice(None))
    return np.concatenate([visit(points[rows], rows) for rows in _pieces(points)])


def _pieces(points: Kept) -> list[slice]:
    step = max(1, _PIECE_VALUES // points.shape[1])
    return [slice(start, start + step) for start in range(0, len(points), step)]
