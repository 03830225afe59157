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


class Fit(NamedTuple):
    """A finished run without its labels and bounds, which take memory for each row."""

    values: Doubles  # the centroids or, for sparse rows, their nonzeros
    marks: NDArray[np.uint8] | None  # a bit for each value of the centroids, set for those nonzeros
    width: int
    inertia: Fraction
    converged: bool
    moved: list[float]
    sizes: Doubles

    @staticmethod
    def of(lloyd: Lloyd, inertia: Fraction) -> "Fit":
        values, marks = lloyd.centroids, None
        if lloyd.source.is_sparse:
            is_kept = values.view(np.int64) != 0
            values, marks = values[is_kept], np.packbits(is_kept, axis=1)
        sizes = np.array(lloyd.sums.sizes(), np.float64)
        return Fit(values, marks, lloyd.source.width, inertia, lloyd.converged, lloyd.moved, sizes)

    def centroids(self) -> Doubles:
        if self.marks is None:
            return self.values
        table = np.zeros((len(self.marks), self.width))
        table[np.unpackbits(self.marks, axis=1, count=self.width).view(bool)] = self.values
        return table

    def one_fewer(self, source: Source, progress: Progress) -> Beginning:
        """A start without the lighter of the two clusters that cost least to merge (Ward)."""
        centroids, shares = self.centroids(), self.sizes / self.sizes.max()
        costs = np.empty(len(shares))
        with np.errstate(under="ignore"):
            for rows in row_pieces((len(shares), len(shares))):
                own = shares[rows, None]
                merges = all_distances(centroids[rows], centroids, source.team)
                merges *= own * shares / np.maximum(own + shares, 1e-300)
                merges[own > shares] = np.inf
                np.fill_diagonal(merges[:, rows], np.inf)
                costs[rows] = merges.min(axis=1)
        return Beginning(np.delete(centroids, costs.argmin(), axis=0))

    def resumed(self, source: Source) -> Lloyd:
        lloyd = Lloyd(source, self.centroids(), reused=False)
        lloyd.relabel()
        lloyd.converged, lloyd.moved = self.converged, self.moved
        return lloyd
