"""The plain way to refine: Lloyd's rounds until no centroid changes."""

from collections.abc import Iterator
from copy import copy
from typing import Self

from .._runtime.progress import Progress
from .._sources import Source
from .beginning import Beginning
from .lloyd import Lloyd

DEFAULT_ITERATIONS = 300


class Converge:
    """Runs of at most `limit` rounds. The centroids keep their order."""

    is_exact = True  # whether only a fixed point or the limit ends a run

    def __init__(self, limit: int = DEFAULT_ITERATIONS) -> None:
        self.limit = limit

    def __call__(self, source: Source, beginning: Beginning, progress: Progress) -> Lloyd:
        lloyd = self.begin(source, beginning)
        self.run(lloyd, progress)
        return lloyd

    def at_most(self, limit: int) -> Self:
        shorter = copy(self)
        shorter.limit = min(self.limit, limit)
        return shorter

    def begin(self, source: Source, beginning: Beginning) -> Lloyd:
        lloyd = Lloyd(source, beginning.centroids, reused=self.limit > 0)
        if beginning.guesses is not None:
            lloyd.run.suggest(beginning.guesses)
        return lloyd

    def run(self, lloyd: Lloyd, progress: Progress) -> None:
        """Leaves the labels of the final centroids, and what moved in each round."""
        lloyd.moved = []
        for number in self.rounds(lloyd):
            lloyd.moved.append(lloyd.sums.take_moved())
            progress.step("refining", number, self.limit)
        if lloyd.moved:  # In a first round every point counts, even if an earlier run labelled it.
            lloyd.moved[0] = float(lloyd.source.summary.total_weight)
        if not lloyd.converged:
            lloyd.relabel()

    def rounds(self, lloyd: Lloyd) -> Iterator[int]:
        """A subclass may end them sooner."""
        return lloyd.rounds(self.limit)
