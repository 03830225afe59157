"""The best and the worst start for k-means, among the points of a sample with known classes."""

from functools import cache
from itertools import permutations
from random import Random

import numpy as np
from lab_classes import Array, Labels
from numpy.typing import NDArray

from kmeans_fast import fit

# The search climbs so many times, and tries so many exchanges in each climb.
CLIMBS = 40
EXCHANGES = 150


def matched(labels: Labels, classes: Labels) -> int:
    """How many points lie in their class's cluster, under the best one-to-one pairing."""
    count = int(max(labels.max(), classes.max())) + 1
    table = np.bincount(classes * count + labels, minlength=count * count).reshape(count, count)
    return int(table[np.arange(count), _pairings(count)].sum(axis=1).max())


@cache
def _pairings(count: int) -> NDArray[np.int64]:
    return np.array(list(permutations(range(count))))


def _outcome(points: Array, classes: Labels, rows: list[int]) -> int:
    return matched(fit(points, points[rows], progress=False).labels, classes)


def right_start(points: Array, classes: Labels) -> list[int]:
    """One row of each class, from which k-means ends at the classes."""
    members = [np.flatnonzero(classes == label).tolist() for label in range(classes.max() + 1)]
    for rows in map(list, zip(*members, strict=True)):
        if _outcome(points, classes, rows) == len(points):
            return rows
    raise ValueError("no start with a point of each class ends at the classes; try another seed")


def worst_start(points: Array, classes: Labels, seed: int) -> list[int]:
    """The distinct rows with the fewest matched points at the end that a local search finds."""
    count, uniform = int(classes.max()) + 1, Random(seed).random

    def draw(pool: list[int], taken: list[int]) -> int:
        # Only random() is promised to give the same numbers in every version of Python.
        while (row := pool[int(uniform() * len(pool))]) in taken:
            pass
        return row

    everything = list(range(len(points)))
    ends = []
    for climb in range(CLIMBS):
        # Bad starts crowd into few classes, so each climb sets out from within one.
        crowd = np.flatnonzero(classes == climb % count).tolist()
        rows: list[int] = []
        while len(rows) < count:
            rows.append(draw(crowd, rows))
        least = _outcome(points, classes, rows)
        for exchange in range(EXCHANGES):
            trial = rows.copy()
            trial[exchange % count] = draw(crowd if uniform() < 0.5 else everything, rows)
            if (outcome := _outcome(points, classes, trial)) <= least:
                least, rows = outcome, trial
        ends.append((least, sorted(rows)))
    return min(ends)[1]
