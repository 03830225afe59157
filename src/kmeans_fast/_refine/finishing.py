"""From good centroids to a result: a fixed point on all points, sorted, with no empty cluster."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._engine import ThreadPool
from .._input import refuse_too_few
from .._input.effort import NORMAL, Effort
from .._rows import Rows
from .._runtime.progress import Progress
from .._sources import Block, Source
from .._types import Doubles, Hashes, Integers, Labels
from .beginning import Beginning
from .converge import Converge
from .lloyd import Lloyd
from .momentum import hasten
from .sorting import sort, sorting

# Two or three runs finish any ordinary data. Where rounding decides the assignment, as when squared
# gaps all but vanish, sorting may undo every run; the result then says that it did not converge.
_MOST_RUNS = 100
# Rounds with momentum come before the last run, up to this many times its limit.
_HASTENED_RATIO = 2
# Of those, this many overshoot nothing. They end most runs.
_PLAIN_ROUNDS = 3
# The quick effort's rounds, with momentum and without, where they are cheap.
_QUICK_HASTENED = 8
_QUICK_ROUNDS = 1


def has_cheap_rounds(clusters: int, width: int) -> bool:
    """Whether a round on all points costs less than a sweep of the search would.

    If so, the quick effort searches few rows and then runs some rounds. If not, it searches many
    rows, and only labels the points.
    """
    return clusters * width <= 4096


class Finish:
    """Sorts, refills and converges until all three hold. A run that is cut off is the last."""

    def __init__(self, converge: Converge, effort: Effort = NORMAL) -> None:
        self.converge, self.is_quick = converge, not effort.converges

    def __call__(self, source: Source, beginning: Beginning, progress: Progress) -> Lloyd:
        beginning.sort()
        centroids = beginning.centroids
        converge, hastened = self.converge, _HASTENED_RATIO * self.converge.limit
        if self.is_quick:
            is_cheap = has_cheap_rounds(*centroids.shape)
            converge = converge.at_most(_QUICK_ROUNDS * is_cheap)
            hastened = min(hastened, _QUICK_HASTENED * is_cheap)
        progress.step("refining", 0, None)
        lloyd, runs = converge.begin(source, beginning), 1
        # Momentum takes several copies of the centroids, and those of thin rows do not creep.
        if converge.is_exact and not source.is_thin:
            hasten(lloyd, hastened, 0 if self.is_quick else _PLAIN_ROUNDS, progress)
        converge.run(lloyd, progress)
        # Without Lloyd, each refill puts one more row on a centroid, so this many are enough.
        for _ in range(_MOST_RUNS + len(centroids) + 1):
            order = sorting(centroids)
            is_retied = order is not None and lloyd.reorder(order)
            if not (is_retied and lloyd.converged and not lloyd.is_fixed()):
                empty = np.flatnonzero(np.array(lloyd.sums.sizes()) == 0)
                if len(empty) == 0:
                    lloyd.converged = lloyd.converged or lloyd.is_fixed(is_trial=True)
                    return lloyd
                if not _refill(lloyd, empty):
                    refuse_too_few(len(centroids) - len(empty), len(centroids))
            sort(centroids)
            if lloyd.converged and runs < _MOST_RUNS:
                converge.run(lloyd, progress)
                runs += 1
            else:
                lloyd.converged = False
                lloyd.relabel()
        raise ValueError("points or weights changed while they were being read")


class _Farthest(NamedTuple):
    """Rows that are not on their centroid: at most one for each cluster, the farthest first."""

    labels: Labels
    distances: Doubles
    hashes: Hashes  # They break ties, whatever the order of the rows.
    points: Rows

    def leaders(self) -> "_Farthest":
        order = np.lexsort((self.hashes, -self.distances))
        kept = order[np.sort(np.unique(self.labels[order], return_index=True)[1])]
        return _Farthest(
            self.labels[kept], self.distances[kept], self.hashes[kept], self.points[kept]
        )


def _farthest(centroids: Doubles, block: Block, labels: Labels, pool: ThreadPool) -> _Farthest:
    block.checked_extent(pool)  # They may have changed.
    distances = block.points.measure(labels, centroids, pool)
    if block.weights is not None:
        distances[block.weights == 0] = 0
    reach = np.zeros(len(centroids))
    np.maximum.at(reach, labels, distances)
    rows = np.flatnonzero((distances == reach[labels]) & (distances > 0))
    points = block.points[rows]  # Copies of a row all tie, so this may be the whole block.
    return _Farthest(labels[rows], distances[rows], points.hashes(0, pool), points).leaders()


def _merge(one: _Farthest, other: _Farthest) -> _Farthest:
    labels, distances, hashes = (np.concatenate([one[at], other[at]]) for at in range(3))
    return _Farthest(labels, distances, hashes, one.points.followed_by([other.points])).leaders()


def _refill(lloyd: Lloyd, empty: Integers) -> bool:
    """Move empty clusters to the rows farthest from their centroids, if any row is off its own."""
    points = lloyd.run.fold(partial(_farthest, lloyd.snapshot()), _merge).points[: len(empty)]
    lloyd.centroids[empty[: len(points)]] = points.dense() + 0.0
    return len(points) > 0
