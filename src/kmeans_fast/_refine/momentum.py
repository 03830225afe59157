"""Rounds that overshoot, for data on which Lloyd's centroids creep on for hundreds of rounds."""

import numpy as np

from .._engine import unit_rows
from .._runtime.progress import Progress
from .lloyd import Lloyd

# The most of its last step that a centroid takes again. More crosses a plateau sooner, but then
# overshoots further.
_MOST_MOMENTUM = 0.93
# Once fewer of the centroids move, what is left is local, and plain rounds are cheaper.
_CREEPING_SHARE = 0.5


def hasten(lloyd: Lloyd, limit: int, plain: int, progress: Progress) -> None:
    """Up to `limit` rounds with Nesterov's momentum, which starts anew when a round turns back
    (O'Donoghue and Candès 2015). The first `plain` have none. Ends at the means of the last labels.
    """
    centroids, streak = lloyd.centroids, -plain
    aimed = previous = centroids.copy()
    for number in range(1, limit + 1):
        next(lloyd.rounds(1))
        progress.step("refining", number, None)
        lloyd.sums.take_moved()
        step = centroids - previous
        if number == limit or np.count_nonzero(step.any(axis=1)) <= _CREEPING_SHARE * len(step):
            return
        with np.errstate(under="ignore", over="ignore", invalid="ignore"):
            # Unlike sum, cumsum adds in the same order on every CPU.
            turned = streak > 0 and not ((centroids - aimed) * step).cumsum()[-1] >= 0
            streak = 0 if turned else streak + 1
            aimed = previous = centroids.copy()
            if streak > 0:
                aimed = previous + min((streak + 2) / (streak + 5), _MOST_MOMENTUM) * step
                spherical = lloyd.source.spherical
                centroids[:] = unit_rows(aimed, lloyd.source.team)[0] if spherical else aimed
