"""What a start hands to a refine."""

from typing import NamedTuple

import numpy as np

from .._types import Doubles, Labels
from .sorting import permute, sorting


class Beginning(NamedTuple):
    centroids: Doubles  # The refine moves them in place.
    guesses: Labels | None = None  # Labels that are mostly right. They only save time.

    def sort(self) -> None:
        if (order := sorting(self.centroids)) is not None:
            permute(self.centroids, order)
            if self.guesses is not None:
                self.guesses[:] = np.argsort(order).astype(np.int32)[self.guesses]
