"""From good centroids to a result: a fixed point on all points, sorted, with no empty cluster."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._engine import Team, hash_rows, measure
from .._input import refuse_too_few
from .._runtime.progress import Progress
from .._sources import Block, Source, checked_extent
from .._types import Doubles, Hashes, Integers, Labels
from .converge import Converge
from .lloyd import Lloyd

# Two or three runs settle any ordinary data. Where rounding decides the assignment, as when squared
# gaps all but vanish, sorting may undo every run; the result then says that it did not converge.
_MOST_RUNS = 100


class Finish:
    """Sorts, refills and converges until all three hold. A run that is cut off is the last."""

    def __init__(self, converge: Converge) -> None:
        self.converge = converge

    def __call__(self, source: Source, centroids: Doubles, progress: Progress) -> Lloyd:
        _sort(centroids)
        lloyd, runs = self.converge(source, centroids, progress), 1
        # Without Lloyd, each refill puts one more row on a centroid, so this many are enough.
        for _ in range(_MOST_RUNS + len(centroids) + 1):
            disturbed = False
            if _sort(centroids):
                lloyd.relabel()
                disturbed = lloyd.converged and not lloyd.is_fixed()
            if not disturbed:
                empty = np.flatnonzero(np.array(lloyd.sums.sizes()) == 0)
                if len(empty) == 0:
                    return lloyd
                if not _refill(lloyd, empty):
                    refuse_too_few(len(centroids) - len(empty), len(centroids))
            _sort(centroids)
            if lloyd.converged and runs < _MOST_RUNS:
                self.converge.run(lloyd, progress)
                runs += 1
            else:
                lloyd.converged = False
                lloyd.relabel()
        raise ValueError("points or weights changed while they were being read")


def _sort(centroids: Doubles) -> bool:
    """Put the rows in lexicographic order, and return whether that moved any."""
    order = np.argsort(centroids[:, 0], kind="stable")
    if (centroids[order[1:], 0] == centroids[order[:-1], 0]).any():
        order = np.lexsort(centroids.T[::-1])
    centroids[:] = centroids[order]
    return bool((np.diff(order) < 0).any())


class _Farthest(NamedTuple):
    """Rows that are not on their centroid: at most one for each cluster, the farthest first."""

    labels: Labels
    distances: Doubles
    hashes: Hashes  # They break ties, whatever the order of the rows.
    points: Doubles

    def leaders(self) -> "_Farthest":
        order = np.lexsort((self.hashes, -self.distances))
        kept = order[np.sort(np.unique(self.labels[order], return_index=True)[1])]
        return _Farthest(
            self.labels[kept], self.distances[kept], self.hashes[kept], self.points[kept]
        )


def _farthest(centroids: Doubles, block: Block, labels: Labels, team: Team) -> _Farthest:
    checked_extent(block.points, "points", block.first_row, team)  # They may have changed.
    distances = measure(block.points, labels, centroids, team)
    if block.weights is not None:
        distances[block.weights == 0] = 0
    reach = np.zeros(len(centroids))
    np.maximum.at(reach, labels, distances)
    rows = np.flatnonzero((distances == reach[labels]) & (distances > 0))
    points = block.points[rows]  # Copies of a row all tie, so this may be the whole block.
    found = _Farthest(labels[rows], distances[rows], hash_rows(points, 0, team), points).leaders()
    return found._replace(points=found.points.astype(np.float64) + 0.0)


def _merge(one: _Farthest, other: _Farthest) -> _Farthest:
    return _Farthest(
        np.concatenate([one.labels, other.labels]),
        np.concatenate([one.distances, other.distances]),
        np.concatenate([one.hashes, other.hashes]),
        np.concatenate([one.points, other.points]),
    ).leaders()


def _refill(lloyd: Lloyd, empty: Integers) -> bool:
    """Move empty clusters to the rows farthest from their centroids, if any row is off its own."""
    points = lloyd.run.fold(partial(_farthest, lloyd.centroids.copy()), _merge).points[: len(empty)]
    lloyd.centroids[empty[: len(points)]] = points
    return len(points) > 0
