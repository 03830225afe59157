"""A clustering for each candidate count, and for the counts around them that the bends need."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from .._input import TooFewPointsError
from .._refine import Beginning, Converge, Finish
from .._runtime.progress import Progress
from .._sources import Source
from .._start import Search
from .criterion import STEPS_AHEAD
from .kept import Fit
from .pipeline import Pipeline

# Beyond the candidates, counts go on in their step, but in no more than a count over this.
_STEP_DIVISOR = 10
# A count is mended if the next one gains this many times as much. Less mends more, in more time.
_LATE_GAIN = Fraction(9, 8)


def fit_all(
    source: Source, search: Search, wanted: Sequence[int], distinct: int, reporter: Progress
) -> tuple[dict[int, Fit], int]:
    """The fits of the candidates and of the counts around them, and the count of distinct rows."""
    fits: dict[int, Fit] = {}
    before = [wanted[0] - _step(wanted[:2], wanted[0])] if wanted[0] > 1 else []
    after = {min(k, distinct) for k in beyond(wanted)} - {wanted[-1]} if wanted[-1] > 1 else set()
    finish = Finish(Converge(), search.effort)
    silent = Progress(False)  # One bar for all the candidates is enough.
    for done, k in enumerate([*before, *wanted, *sorted(after)], -len(before)):
        reporter.step("choosing", min(max(done, 0), len(wanted) - 1), len(wanted))
        try:
            fits[k] = Fit.of(*Pipeline(partial(_begin, search, k), finish).run(source, silent))
        except TooFewPointsError as error:  # Some rows differ by rounding alone.
            distinct = error.distinct
            break
    # A group that the search found one count late would put the bend there. So go back down.
    for k in reversed(fits):
        if k - 1 in fits and k + 1 in fits:
            fewer, own, more = (fits[count].inertia for count in (k - 1, k, k + 1))
            if own - more > _LATE_GAIN * (fewer - own):
                mended = Fit.of(*Pipeline(fits[k + 1].one_fewer, finish).run(source, silent))
                fits[k] = mended if mended.inertia < own else fits[k]
    return fits, distinct


def _begin(search: Search, clusters: int, source: Source, progress: Progress) -> Beginning:
    return search.begin(clusters, progress)


def _step(neighbours: Sequence[int], count: int) -> int:
    return max(1, min(neighbours[-1] - neighbours[0], count // _STEP_DIVISOR))


def beyond(wanted: Sequence[int]) -> range:
    """The counts after the last candidate that its bend needs."""
    step = _step(wanted[-2:], wanted[-1])
    return range(wanted[-1] + step, wanted[-1] + STEPS_AHEAD * step + 1, step)
