"""A clustering for each candidate count, and for the counts around them that the bends need."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .._engine import all_distances
from .._input import (
    TooFewPointsError,
)
from .._input.arrays import row_pieces
from .._refine import Beginning, Converge, Finish, Lloyd
from .._runtime.progress import Progress
from .._sources import Source
from .._start import Growing, Search
from .._types import Doubles
from .criterion import STEPS_AHEAD
from .pipeline import Outcome, Pipeline

# Beyond the candidates, counts go on in their step, but in no more than a count over this.
_STEP_DIVISOR = 10
# A count is mended if the next one gains this many times as much. Less mends more, in more time.
_LATE_GAIN = Fraction(9, 8)


class Fit(NamedTuple):
    """A finished run without its labels and bounds, which take memory for each row."""

    centroids: Doubles
    inertia: Fraction
    converged: bool
    moved: list[float]
    sizes: Doubles

    @staticmethod
    def of(outcome: Outcome) -> "Fit":
        lloyd, inertia = outcome
        sizes = np.array(lloyd.sums.sizes(), np.float64)
        return Fit(lloyd.centroids, inertia, lloyd.converged, lloyd.moved, sizes)

    def one_fewer(self, source: Source, progress: Progress) -> Beginning:
        """A start without the lighter of the two clusters that cost least to merge (Ward)."""
        shares = self.sizes / self.sizes.max()
        costs = np.empty(len(shares))
        with np.errstate(under="ignore"):
            for rows in row_pieces((len(shares), len(shares))):
                own = shares[rows, None]
                merges = all_distances(self.centroids[rows], self.centroids, source.team)
                merges *= own * shares / np.maximum(own + shares, 1e-300)
                merges[own > shares] = np.inf
                np.fill_diagonal(merges[:, rows], np.inf)
                costs[rows] = merges.min(axis=1)
        return Beginning(np.delete(self.centroids, costs.argmin(), axis=0))

    def resumed(self, source: Source) -> Lloyd:
        lloyd = Lloyd(source, self.centroids, reused=False)
        lloyd.relabel()
        lloyd.converged, lloyd.moved = self.converged, self.moved
        return lloyd


def fit_all(
    source: Source, search: Search, wanted: Sequence[int], distinct: int, reporter: Progress
) -> tuple[dict[int, Fit], int]:
    """The fits of the candidates and of the counts around them, and the count of distinct rows."""
    fits: dict[int, Fit] = {}
    before = [wanted[0] - _step(wanted[:2], wanted[0])] if wanted[0] > 1 else []
    after = {min(k, distinct) for k in beyond(wanted)} - {wanted[-1]} if wanted[-1] > 1 else set()
    growing, finish = Growing(search), Finish(Converge(), search.effort)
    silent = Progress(False)  # One bar for all the candidates is enough.
    for done, k in enumerate([*before, *wanted, *sorted(after)], -len(before)):
        reporter.step("choosing", min(max(done, 0), len(wanted) - 1), len(wanted))
        try:
            fits[k] = Fit.of(Pipeline(growing.to(k), finish).run(source, silent))
        except TooFewPointsError as error:  # Some rows differ by rounding alone.
            distinct = error.distinct
            break
    # A group that the search found one count late would put the bend there. So go back down.
    for k in reversed(fits):
        if k - 1 in fits and k + 1 in fits:
            fewer, own, more = (fits[count].inertia for count in (k - 1, k, k + 1))
            if own - more > _LATE_GAIN * (fewer - own):
                mended = Fit.of(Pipeline(fits[k + 1].one_fewer, finish).run(source, silent))
                fits[k] = mended if mended.inertia < own else fits[k]
    return fits, distinct


def _step(neighbours: Sequence[int], count: int) -> int:
    return max(1, min(neighbours[-1] - neighbours[0], count // _STEP_DIVISOR))


def beyond(wanted: Sequence[int]) -> range:
    """The counts after the last candidate that its bend needs."""
    step = _step(wanted[-2:], wanted[-1])
    return range(wanted[-1] + step, wanted[-1] + STEPS_AHEAD * step + 1, step)
