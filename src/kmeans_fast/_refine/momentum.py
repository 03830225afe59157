"""Rounds that overshoot, for data on which Lloyd's centroids creep on for hundreds of rounds."""

import numpy as np

from .._engine import hash_rows, unit_rows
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
    centroids, pool, streak = lloyd.centroids, lloyd.source.pool, 0
    # Hashes tell which means have moved, so that a run that ends soon makes no copy of them.
    marks = hash_rows(centroids, 0, pool)
    aimed = previous = centroids
    for number in range(1, limit + 1):
        if number == plain + 1:
            aimed = previous = centroids.copy()
        next(lloyd.rounds(1))
        lloyd.sums.take_moved()
        progress.step("refining", number, None)
        before, marks = marks, hash_rows(centroids, 0, pool)
        if number == limit or np.count_nonzero(marks != before) <= _CREEPING_SHARE * len(marks):
            return
        if number <= plain:
            continue
        with np.errstate(under="ignore", over="ignore", invalid="ignore"):
            step = centroids - previous
            # Unlike sum, cumsum adds in the same order on every CPU.
            is_onward = streak == 0 or ((centroids - aimed) * step).cumsum()[-1] >= 0
            streak = streak + 1 if is_onward else 0
            aimed = previous = centroids.copy()
            if is_onward:
                aimed = previous + min((streak + 2) / (streak + 5), _MOST_MOMENTUM) * step
                centroids[:] = unit_rows(aimed, pool)[0] if lloyd.source.spherical else aimed
