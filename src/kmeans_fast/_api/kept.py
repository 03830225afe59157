"""What is kept of a finished run while others are made."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine import all_distances
from .._input.arrays import row_pieces
from .._refine import Beginning, Lloyd
from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles

# Centroids as they are or, if most are zero, their nonzeros and a mask of those in bits.
Compact = tuple[Doubles, NDArray[np.uint8] | None]


def expanded(compact: Compact, width: int) -> Doubles:
    values, marks = compact
    if marks is None:
        return values
    table = np.zeros((len(marks), width))
    table[np.unpackbits(marks, axis=1, count=width).view(bool)] = values
    return table


class Fit(NamedTuple):
    """A finished run without its labels and bounds, which take memory for each row."""

    centroids: Compact
    inertia: Fraction
    converged: bool
    moved: list[float]
    sizes: Doubles

    @staticmethod
    def of(lloyd: Lloyd, inertia: Fraction) -> "Fit":
        values, marks = lloyd.centroids, None
        if 2 * np.count_nonzero(is_kept := values.view(np.int64) != 0) < values.size:
            values, marks = values[is_kept], np.packbits(is_kept, axis=1)
        sizes = np.array(lloyd.sums.sizes(), np.float64)
        return Fit((values, marks), inertia, lloyd.converged, lloyd.moved, sizes)

    def one_fewer(self, source: Source, progress: Progress) -> Beginning:
        """A start without the lighter of the two clusters that cost least to merge (Ward)."""
        centroids, shares = expanded(self.centroids, source.width), self.sizes / self.sizes.max()
        costs = np.empty(len(shares))
        with np.errstate(under="ignore"):
            for rows in row_pieces((len(shares), len(shares))):
                own = shares[rows, None]
                merges = all_distances(centroids[rows], centroids, source.pool)
                merges *= own * shares / np.maximum(own + shares, 1e-300)
                merges[own > shares] = np.inf
                np.fill_diagonal(merges[:, rows], np.inf)
                costs[rows] = merges.min(axis=1)
        return Beginning(np.delete(centroids, costs.argmin(), axis=0))

    def resumed(self, source: Source) -> Lloyd:
        lloyd = Lloyd(source, expanded(self.centroids, source.width), reused=False)
        lloyd.relabel()
        lloyd.converged, lloyd.moved = self.converged, self.moved
        return lloyd
