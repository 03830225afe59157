"""The start that the user gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import as_matrix, check_not_vanishing, check_widths
from .._input.sparse import is_sparse
from .._refine import Beginning
from .._runtime.progress import Progress
from .._sources import Source, checked_extent, checked_unit_rows, dense_centroids
from .._types import Doubles


@dataclass(slots=True)  # The shortest calls would feel a frozen one.
class Given:
    centroids: Any
    name: str  # of the argument
    is_normalised: bool = False  # Normalising again could move a fixed point by its last bits.

    def __call__(self, source: Source, progress: Progress) -> Beginning:
        return Beginning(self.checked(source))

    def checked(self, source: Source) -> Doubles:
        """Check the points and the centroids together, and copy the centroids."""
        given = self.centroids
        if is_own := type(given) is not np.ndarray and is_sparse(given):
            given = dense_centroids(given, self.name, source.pool)
        matrix = as_matrix(given, self.name)
        source.check_room(len(matrix))
        check_widths(source.width, matrix.shape[1], self.name)
        if source.spherical and not self.is_normalised:
            matrix = checked_unit_rows(matrix, self.name, 0, source.pool)
        largest, _ = checked_extent(matrix, self.name, 0, source.pool)
        check_not_vanishing(max(largest, source.summary.largest))
        return matrix.astype(np.float64, copy=not (is_own or source.spherical))
