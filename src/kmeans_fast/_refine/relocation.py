"""A start that suits limits on sizes, by trials on a sample.

The best centroids without limits may be poor ones with them: where groups of points do not divide
into whole clusters, the inertia lies in which of them share one.
"""

from fractions import Fraction

import numpy as np

from .._engine import hash_rows
from .._input import Limits
from .._input.effort import Relocation
from .._rows import Rows
from .._runtime.progress import Progress
from .._sources import Block, LimitedSource, MemorySource
from .._types import Doubles
from .lloyd import Lloyd

# The trials get this many more cycles for each row, whose own rounds are then the larger part.
_CYCLES_PER_ROW = 1000
# The sample takes rows evenly from about this many regions for each cluster, within these bounds.
# More keep the groups' shares more exactly, and cost a longer pass.
_REGIONS_PER_CLUSTER = 4
_LEAST_REGIONS, _MOST_REGIONS = 128, 512
# A trial has this many rounds to get below the best inertia, and if it does, this many more.
_TRIAL_ROUNDS, _WINNER_ROUNDS = 4, 12


def relocated(
    source: LimitedSource, centroids: Doubles, plan: Relocation, seed: int, progress: Progress
) -> Doubles:
    """Each trial moves one centroid to a random row, and stands if it ends with less inertia."""
    (clusters, width), count = centroids.shape, len(source.ranking[0])
    wanted = min(max(plan.least_rows, plan.rows_per_cluster * clusters), count)
    trial_cost = _TRIAL_ROUNDS * (2e5 + wanted * (200 + clusters * (40 + width / 4)))
    budget = plan.cycles + _CYCLES_PER_ROW * count
    trials = min(int(budget / trial_cost), plan.trials_per_cluster * clusters)
    if trials == 0:
        return centroids
    sample = _sample(source, wanted, clusters)
    points, lloyd = sample.block.points.dense(), Lloyd(sample, centroids.copy())
    least, best = _after(lloyd, _WINNER_ROUNDS), lloyd.centroids.copy()
    free = Lloyd(MemorySource(sample.block, source.spherical, source.pool), centroids.copy())
    if least < (1 + plan.least_cost) * _after(free, _WINNER_ROUNDS):
        return centroids  # They know all the points, and not just the sample.
    draws = hash_rows(np.arange(2.0 * trials).reshape(-1, 1), seed % 2**64, source.pool).tolist()
    for trial in range(trials):
        lloyd.centroids[:] = best
        lloyd.centroids[draws.pop() % clusters] = points[draws.pop() % len(points)] + 0.0
        if _after(lloyd, _TRIAL_ROUNDS) < least:
            least, best = _after(lloyd, _WINNER_ROUNDS), lloyd.centroids.copy()
        progress.step("balancing", trial + 1, trials)
    return best


def _after(lloyd: Lloyd, rounds: int) -> Fraction:
    for _ in lloyd.rounds(rounds):
        pass
    return lloyd.inertia()


def _sample(source: LimitedSource, wanted: int, clusters: int) -> LimitedSource:
    """A random sample would misjudge how many rows each group has, on which all depends here."""
    rows = source.ranking[0]
    count, points = len(rows), source.block.points
    if count == wanted:
        return _limited(source, points[rows], source.limits)
    regions = min(max(_REGIONS_PER_CLUSTER * clusters, _LEAST_REGIONS), _MOST_REGIONS)
    centres = points[rows[:: max(count // regions, 1)]].dense().astype(np.float64)
    labels = points.labels(centres, source.pool).astype(np.int16)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    fewest, most = source.limits
    limits = Limits(fewest * wanted // count, -(-most * wanted // count))
    return _limited(source, points[rows[np.arange(wanted) * count // wanted]], limits)


def _limited(source: LimitedSource, points: Rows, limits: Limits) -> LimitedSource:
    return LimitedSource(
        MemorySource(Block(points, None, 0), source.spherical, source.pool), limits
    )
