"""Arrays that lie in storage: how to read some of their rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._input import as_weights
from .._rows import DenseRows
from .block import Block, check_shape, check_weights_shape, load_block
from .kinds import is_stored

# Storage without chunks is skipped in runs of this many bytes. Shorter runs take more calls.
_UNCHUNKED_BYTES = 1 << 18
# Unpruned rows are fetched in this many pieces a block, so that a piece fits beside the block.
_PIECES = 4


def cut(rows: range, step: int) -> Iterator[range]:
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _chunk_rows(points: Any) -> int | None:
    """The rows in a chunk, if there are chunks. Of uneven ones, in the longest."""
    try:
        chunks = getattr(points, "chunks", None)
    except NotImplementedError:  # zarr's answer for a rectilinear grid
        return int(max(points.read_chunk_sizes[0]))
    return chunks[0] if chunks else None


class Storage:
    """Points in storage with their weights, read as blocks."""

    def __init__(
        self,
        points: Any,
        weights: Any,
        spherical: bool,
        pool: ThreadPool,
        flat: bool,
        skips_missing: bool,
    ) -> None:
        # HDF5 has datasets without a shape, and datasets whose every element is an array.
        shape = (*(points.shape or ()), *points.dtype.shape)
        if len(shape) != 1 or shape[0] == 0:
            check_shape(shape, points.dtype.base)
        self.count = int(shape[0])
        if is_stored(weights) or type(weights) is np.ndarray:
            check_weights_shape(weights.shape or (), self.count)
        elif weights is not None:
            weights = as_weights(weights, self.count)
        self.points, self.weights, self.spherical, self.pool = points, weights, spherical, pool
        self.flat, self.item_size = flat, points.dtype.base.itemsize
        self.skips_missing = skips_missing
        self.is_clean = False  # whether a pass has shown that no mapped row is absent

        top = self._weights(range(1))
        first = load_block(
            points[0:1], top, 0, False, pool, flat, None, skips_missing
        ).points.dense()
        self.width: int = first.shape[1]
        self.dtype = np.dtype(np.float64) if spherical else first.dtype
        # The engine can read such a file where it lies, and pages in only the rows that it needs.
        self.is_mapped = (
            isinstance(points, np.memmap)
            and points.flags.c_contiguous
            and points.flags.aligned
            and points.dtype == self.dtype
            and not spherical
        )
        stored_bytes = self.width * self.item_size
        self.chunk_rows = _chunk_rows(points) or max(1, _UNCHUNKED_BYTES // stored_bytes)

    def note_absent_rows(self, has_absent_rows: bool) -> None:
        """Take note of what the first pass found in a mapped file."""
        self.is_mapped = self.is_clean = not has_absent_rows

    def read(self, rows: range) -> Block:
        points, weights = self.points[rows.start : rows.stop], self._weights(rows)
        if self.is_clean and weights is not None:  # A look for absent rows would page them in.
            block = self._load(points, None, rows.start)
            return block._replace(weights=as_weights(weights, len(rows), rows.start))
        return self._load(points, weights, rows.start)

    def _load(self, points: Any, weights: Any, first_row: int) -> Block:
        skips = self.skips_missing and not self.is_clean
        return load_block(
            points, weights, first_row, self.spherical, self.pool, self.flat, self.width, skips
        )

    def read_unpruned(self, rows: range, is_unpruned: NDArray[np.bool_]) -> Block:
        """A block that is right in its unpruned rows, which an earlier pass has checked."""
        if 2 * np.count_nonzero(is_unpruned) > len(rows):
            return self.read(rows)
        matrix = np.empty((len(rows), self.width), self.dtype)
        given = self._weights(rows)
        if given is not None:
            given = as_weights(given, len(rows), rows.start)
        weights = np.ones(len(rows)) if given is None else given.copy()
        for piece in self._unpruned_pieces(rows, is_unpruned):
            here = slice(piece.start - rows.start, piece.stop - rows.start)
            if (wanted := np.flatnonzero(is_unpruned[here])).size:
                points = self.points[piece.start : piece.stop][wanted]
                picked = self._load(points, None if given is None else given[here][wanted], 0)
                matrix[here][wanted] = picked.points.dense()
                if picked.absent is not None:
                    weights[here][wanted[picked.absent]] = 0
        return Block(
            DenseRows(matrix), None if given is None and weights.all() else weights, rows.start
        )

    def _weights(self, rows: range) -> Any:
        return None if self.weights is None else self.weights[rows.start : rows.stop]

    def _unpruned_pieces(self, rows: range, is_unpruned: NDArray[np.bool_]) -> Iterator[range]:
        """Runs of the storage's chunks that have an unpruned row."""
        step = self.chunk_rows
        needed = np.logical_or.reduceat(is_unpruned, np.arange(0, len(rows), step))
        edges = np.flatnonzero(np.diff(needed, prepend=False, append=False)) * step
        longest = step * max(1, len(rows) // (_PIECES * step))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield from cut(rows[start:stop], longest)
