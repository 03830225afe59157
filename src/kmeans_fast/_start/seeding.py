"""Greedy k-means++ on a sample. Its rows are distinct and in a fixed order."""

from math import frexp
from random import Random

import numpy as np

from .._engine import Team, greedy_seeds
from .._types import Doubles, Integers
from .kept import Kept, measure, narrowed, nearest_centroids, smallest_magnitude

# Greedy steps measure every row, without a screen. Past this many rows for each cluster, they run
# on a pool instead, which a few screened passes gather as k-means|| does (Bahmani et al. 2012).
_POOLED_ROWS_PER_CLUSTER = 16
_POOL_PASSES = 4
# Below this many multiplications, gathering a pool costs more than it saves.
_LEAST_POOLED_COST = 1 << 20
# Two values that differ, and are zero or above this, differ by enough for a nonzero square.
_SAFE_MAGNITUDE = 1e-140


def shares_of(weights: Doubles) -> Doubles:
    """Whole weights scaled to a total below 1, so that no sum of weight × distance overflows."""
    return np.ldexp(weights, -frexp(float(weights.astype(np.int64).sum()))[1])


def draw_rows(chances: Doubles, count: int, random: Random) -> Integers:
    """Draw rows in proportion to their chances, at equal strides. A row may come repeatedly."""
    ends = np.cumsum(chances)
    targets = (np.arange(count) + random.random()) / count * ends[-1]
    return np.asarray(np.searchsorted(ends[:-1], targets, side="right"), np.int64)


def seed_centroids(
    points: Kept, weights: Doubles, count: int, random: Random, team: Team
) -> Doubles:
    """Return `count` of the rows, with repeats if too few can be told apart."""
    shares = shares_of(weights)
    with np.errstate(under="ignore"):
        first = int(draw_rows(shares, 1, random)[0])
        if (
            len(points) > _POOLED_ROWS_PER_CLUSTER * count
            and len(points) * count * (points.shape[1] + 4) > _LEAST_POOLED_COST
        ):
            points, shares = _gather_pool(points, shares, first, count, random, team)
            first = 0
    trials = 2 + (count.bit_length() - 1) * 3 // 4  # about 2 + ln(count), with no logarithm
    seeds = greedy_seeds(narrowed(points), shares, first, count, trials, random.random, team)
    return np.asarray(points[np.resize(seeds, count)], np.float64)


def _gather_pool(
    points: Kept, shares: Doubles, first: int, count: int, random: Random, team: Team
) -> tuple[Doubles, Doubles]:
    """Rows drawn by weight × distance to those drawn before, with the weight nearest to each."""
    pool = points[first : first + 1].astype(np.float64)
    owners = np.zeros(len(points), np.int32)
    distances = measure(points, owners, pool, team)
    for _ in range(_POOL_PASSES):
        drawn = points[np.unique(draw_rows(shares * distances, count, random))].astype(np.float64)
        labels = nearest_centroids(points, drawn, team)
        fresh = measure(points, labels, drawn, team)
        owners = np.where(fresh < distances, labels + len(pool), owners)
        distances = np.minimum(fresh, distances)
        pool = np.concatenate([pool, drawn])
    return pool, np.asarray(np.bincount(owners, shares, len(pool)), np.float64)


def count_distinct(points: Kept, limit: int, team: Team) -> int:
    """How many of these unequal rows are at a nonzero distance from each other, up to `limit`."""
    limit = min(limit, len(points))
    if smallest_magnitude(points, team) > _SAFE_MAGNITUDE:
        return limit
    seeds = greedy_seeds(narrowed(points), np.ones(len(points)), 0, limit, 1, lambda: 0.0, team)
    return len(seeds)
