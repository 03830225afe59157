"""Maximin: centres picked among the points, for as long as one lies far from the others."""

import reprlib
from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np

from .._engine import ThreadPool, Traversal, replay_moves
from .._input import as_count, as_matrix, check_not_vanishing
from .._input.values import as_numbers, is_sequence
from .._refine import one_cluster
from .._rows import DenseRows
from .._runtime.progress import Callback, Progress
from .._runtime.threads import usable_threads
from .._sources import Block, MemorySource
from .._types import Doubles, Integers, Labels, Matrix
from .result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Maximin(Result):
    """The centres that maximin found, with the curves behind its stop. Immutable.

    Attributes:
        k: the number of centres.
        indices: their rows in the points, in the order found.
        centroids: those rows, as a k × d float64 array.
        labels: each point's nearest centre, as int32.
        farthest: for each count of centres from 2 to k, the next candidate's Euclidean distance.
        thresholds: for the same counts, the typical distance that it had to exceed.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    k: int
    indices: Integers
    centroids: Doubles
    labels: Labels
    farthest: Doubles
    thresholds: Doubles
    _moves: tuple[bytes, ...]  # The rows that each centre took as it came, packed.

    def labels_at(self, count: int) -> Labels:
        """Return each point's nearest among the first `count` centres, as a new array."""
        count = as_count(count, "count", 1)
        if count > self.k:
            raise ValueError(f"count must be at most k, which is {self.k}, not {count}")
        labels = np.zeros(len(self.labels), np.int32)
        for label in range(1, count):
            replay_moves(self._moves[label], labels, label)
        return labels

    def __repr__(self) -> str:
        width = self.centroids.shape[1]
        return f"Maximin(k={self.k}, points={len(self.labels)}, dimensions={width})"


def maximin(
    points: Any,
    *,
    ratio: float = 0.5,
    max_clusters: int | None = None,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Maximin:
    """Start with the point farthest from the mean, and keep adding the one farthest from all.

    From the third centre on, a candidate must lie strictly farther from its nearest centre than
    `ratio` times the mean distance between the centres. Of equally far points the
    lexicographically smallest wins. The result has the bits of `kmeans_fast.reference.maximin`.

    In many dimensions all distances are alike, so that nearly every point may become a centre, in
    quadratic time. `max_clusters` bounds that.

    Args:
        points: n rows of d coordinates, as lists, an array or a data frame.
        ratio: a number from 0 up. A smaller one gives more centres.
        max_clusters: the most centres to take.
        threads: the most threads to use; by default, the cores that the process may use.
        progress: as for `fit`. The one phase is "seeding", with a step for each centre.
    """
    ratio = _checked_ratio(ratio)
    if max_clusters is not None:
        max_clusters = as_count(max_clusters, "max_clusters", 1)
    pool = ThreadPool(usable_threads if threads is None else as_count(threads, "threads", 1))
    indices: list[int] = []
    moves, farthest, thresholds = [], [], []
    with Progress(progress) as reporter, pool:
        matrix = as_matrix(points, "points")
        traversal = Traversal(matrix, _checked_mean(matrix, pool), pool)
        candidate, _ = traversal.farthest()
        while True:
            indices.append(candidate)
            moves.append(traversal.add(candidate))
            reporter.step("seeding", len(indices), max_clusters)
            candidate, distance = traversal.farthest()
            count, reach, threshold = len(indices), sqrt(distance), 0.0
            # A new centre is at distance 0 from itself. If not, it would be picked for ever.
            if (candidate == indices[-1] and distance > 0) or not traversal.pair_total < inf:
                raise ValueError("points changed during the call")
            if count >= 2:
                threshold = ratio * (traversal.pair_total / (count * (count - 1) // 2))
                farthest.append(reach)
                thresholds.append(threshold)
            if reach <= threshold or count == max_clusters:
                break
        centroids = np.asarray(matrix[indices], np.float64)
    return Maximin(
        k=len(indices),
        indices=np.array(indices, np.int64),
        centroids=centroids,
        labels=traversal.labels,
        farthest=np.array(farthest),
        thresholds=np.array(thresholds),
        _moves=tuple(moves),
    )


def _checked_ratio(ratio: Any) -> float:
    if isinstance(ratio, bool | np.bool_) or is_sequence(ratio):
        raise TypeError(f"ratio must be a number, not {reprlib.repr(ratio)}")
    number = float(as_numbers([ratio], lambda _: "ratio", "0.5 is usual")[0])
    if not 0 <= number < inf:
        raise ValueError(f"ratio must be a finite number from 0 up, not {number}")
    return number


def _checked_mean(matrix: Matrix, pool: ThreadPool) -> Doubles:
    """Check the values, and return their exact mean as a matrix of one row."""
    source = MemorySource(Block(DenseRows(matrix), None, 0), False, pool)
    check_not_vanishing(source.summary.largest)
    return one_cluster(source).centroids
