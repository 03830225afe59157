"""Arrays that lie in storage: how to read some of their rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import Team
from .._input import as_matrix, as_weights
from .block import Block, check_shape, check_weights_shape, load_block
from .kinds import is_stored

# Storage without chunks is skipped in runs of this many bytes. Shorter runs take more calls.
_UNCHUNKED_BYTES = 1 << 18
# Open rows are fetched in this many pieces a block, so that a piece fits beside the block.
_PIECES = 4


def cut(rows: range, step: int) -> Iterator[range]:
    return (rows[start : start + step] for start in range(0, len(rows), step))


class Storage:
    """Points in storage with their weights, read as blocks."""

    def __init__(self, points: Any, weights: Any, spherical: bool, team: Team) -> None:
        check_shape(points.shape or (), points.dtype)  # HDF5 has datasets without a shape.
        self.count, self.width = map(int, points.shape)
        if is_stored(weights) or type(weights) is np.ndarray:
            check_weights_shape(weights.shape or (), self.count)
        elif weights is not None:
            weights = as_weights(weights, self.count)
        self.points, self.weights, self.spherical, self.team = points, weights, spherical, team

        first = as_matrix(points[0:1], "points")
        self.dtype = np.dtype(np.float64) if spherical else first.dtype
        # The engine can read such a file where it lies, and pages in only the rows that it needs.
        self.is_mapped = (
            isinstance(points, np.memmap)
            and points.flags.c_contiguous
            and points.flags.aligned
            and points.dtype == self.dtype
            and not spherical
        )
        chunks = getattr(points, "chunks", None)
        stored_bytes = self.width * points.dtype.itemsize
        self.chunk_rows: int = chunks[0] if chunks else max(1, _UNCHUNKED_BYTES // stored_bytes)

    def read(self, rows: range) -> Block:
        points = self.points[rows.start : rows.stop]
        return load_block(points, self._weights(rows), rows.start, self.spherical, self.team)

    def read_open(self, rows: range, is_open: NDArray[np.bool_]) -> Block:
        """A block that is right in its open rows, which an earlier pass has checked."""
        if 2 * np.count_nonzero(is_open) > len(rows):
            return self.read(rows)
        matrix = np.empty((len(rows), self.width), self.dtype)
        for piece in self._open_pieces(rows, is_open):
            here = slice(piece.start - rows.start, piece.stop - rows.start)
            if (wanted := np.flatnonzero(is_open[here])).size:
                matrix[here][wanted] = self._pick(piece, wanted)
        weights = self._weights(rows)
        if weights is not None:
            weights = as_weights(weights, len(rows), rows.start)
        return Block(matrix, weights, rows.start)

    def _weights(self, rows: range) -> Any:
        return None if self.weights is None else self.weights[rows.start : rows.stop]

    def _pick(self, piece: range, wanted: NDArray[np.intp]) -> NDArray[Any]:
        picked = self.points[piece.start : piece.stop][wanted]
        return load_block(picked, None, piece.start, self.spherical, self.team).points

    def _open_pieces(self, rows: range, is_open: NDArray[np.bool_]) -> Iterator[range]:
        """Runs of the storage's chunks that have an open row."""
        step = self.chunk_rows
        needed = np.logical_or.reduceat(is_open, np.arange(0, len(rows), step))
        edges = np.flatnonzero(np.diff(needed, prepend=False, append=False)) * step
        longest = step * max(1, len(rows) // (_PIECES * step))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield from cut(rows[start:stop], longest)
