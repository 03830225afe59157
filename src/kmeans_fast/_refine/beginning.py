"""What a start hands to a refine."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles, Labels
from .sorting import permute, sorting


class Beginning(NamedTuple):
    centroids: Doubles  # The refine moves them in place.
    guesses: Labels | None = None  # Labels that are mostly right. They only save time.
    # A row that ends at a greater squared distance is of a group that the start has not seen.
    reach: float = inf
    again: Callable[[Source, Progress], "Beginning"] | None = None  # a start that takes those in

    def sort(self) -> None:
        if (order := sorting(self.centroids)) is not None:
            permute(self.centroids, order)
            if self.guesses is not None:
                self.guesses[:] = np.argsort(order).astype(np.int32).take(self.guesses)
