"""Breathing k-means (Fritzke 2020): add centroids where the error is large, then remove the least
useful ones, for as long as that helps. It runs on a sample, whose order is fixed.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from .._engine import Team, neighbours, unit_rows
from .._refine.lloyd import Lloyd
from .._types import Doubles, Integers, Labels
from .kept import measure, source_of
from .sample import Sample
from .seeding import draw_rows, shares_of

# A breath that gains less than this share of the error was in vain.
_WORTHWHILE_GAIN = 1e-4
# Many clusters have many faults to mend, so the first breath adds a twin for each so many.
_CLUSTERS_PER_TWIN = 16
# A Lloyd run inside the search ends when less than this share of the weight moves, or after so
# many rounds. Longer runs judge a breath more fairly; shorter ones leave time for more breaths.
_SETTLED_SHARE = 1e-3
_INNER_ROUNDS = 20
# The search ends after this many multiplications, counted as if no bound ever saved one, though
# never before _LEAST_ROUNDS nor after _MOST_ROUNDS.
_EFFORT = 2e11
_LEAST_ROUNDS = 60
_MOST_ROUNDS = 3000
# A point's second choice is looked for among this many neighbours of its centroid.
_NEIGHBOURS = 6
# How far towards one of its points a centroid's twin is placed, in the plane. With more columns it
# stays closer, or it would win that point alone. Below a half, a unit centroid has no zero twin.
_TWIN_REACH = 0.4


def first_depth(clusters: int) -> int:
    """How many centroids the first breath adds."""
    return min(clusters, max(5, clusters // _CLUSTERS_PER_TWIN))


class Fit(NamedTuple):
    labels: Labels
    errors: Doubles  # weight × distance, for each row
    cluster_errors: Doubles
    total: float


class Breathing:
    """One Lloyd run with room for `capacity` centroids.

    A slot that is not in use holds a centroid too remote to win a point. So bounds and sums live
    on while centroids come and go.
    """

    def __init__(
        self,
        sample: Sample,
        centroids: Doubles,
        capacity: int,
        spherical: bool,
        random: Random,
        team: Team,
    ) -> None:
        self.points, self.shares = sample.points, shares_of(sample.weights)
        self.spherical, self.random, self.team = spherical, random, team
        source = source_of(sample.points, sample.weights, spherical, team)
        summary = source.summary
        self.settled_weight = float(summary.total_weight) * _SETTLED_SHARE
        self.remote = 4.0 if spherical else max(4 * summary.largest, 1e-150)
        slots = np.full((capacity, source.width), self.remote)
        slots[: len(centroids)] = centroids
        self.in_use = np.arange(capacity) < len(centroids)
        self.lloyd = Lloyd(source, slots)
        self.rounds = 0

    def search(self, clusters: int, thorough: bool, report: Callable[[int], None]) -> Doubles:
        """Grow to so many centroids, and breathe with the spare slots. Return the best found.

        Breaths that gain nothing get shallower; if `thorough`, only once they could have split
        every cluster. `report` gets the count of rounds so far.
        """
        fit = self.settle(report)
        while (missing := clusters - int(self.in_use.sum())) and fit.total > 0:
            self.breathe_in(fit, _largest(fit.cluster_errors, missing))
            fit = self.settle(report)
        if missing:  # No error is left to split. The repeats are refilled from all the points.
            return np.resize(self.centroids(), (clusters, self.points.shape[1]))
        depth = len(self.in_use) - clusters
        cost = len(self.points) * len(self.in_use) * (self.points.shape[1] + 4)
        last_round = self.rounds + min(max(_EFFORT // cost, _LEAST_ROUNDS), _MOST_ROUNDS)
        best, least = self.centroids(), fit.total
        tried = np.zeros(len(self.in_use), bool)
        patience = clusters if thorough else 0
        while depth and least > 0 and self.rounds < last_round:
            # A large error need not be a fault, so clusters split in vain wait their turn.
            if np.count_nonzero(fit.cluster_errors[~tried]) < depth:
                tried[:] = False
            parents = _largest(np.where(tried, 0, fit.cluster_errors), depth)
            twins = self.breathe_in(fit, parents)
            self.breathe_out(self.settle(report), len(twins))
            fit = self.settle(report)
            if fit.total >= least * (1 - _WORTHWHILE_GAIN):
                tried[parents] = tried[twins] = True
                patience -= depth
                if patience <= 0:
                    depth //= 2
            if fit.total < least:
                best, least = self.centroids(), fit.total
        return best

    def centroids(self) -> Doubles:
        return self.lloyd.centroids[self.in_use]

    def settle(self, report: Callable[[int], None]) -> Fit:
        """Run Lloyd until little moves. The labels returned are those before the last update."""
        lloyd = self.lloyd
        for _ in lloyd.rounds(_INNER_ROUNDS):
            self.rounds += 1
            report(self.rounds)
            if lloyd.sums.take_moved() <= self.settled_weight:
                break
        labels = lloyd.run.labels()
        errors = self.weighted(measure(self.points, labels, lloyd.centroids, self.team))
        cluster_errors = self.by_cluster(labels, errors)
        return Fit(labels, errors, cluster_errors, float(np.cumsum(cluster_errors)[-1]))

    def weighted(self, distances: Doubles) -> Doubles:
        return np.multiply(distances, self.shares, out=distances)

    def by_cluster(self, labels: Labels, values: Doubles) -> Doubles:
        # bincount and cumsum add in order; the order of numpy's sum may vary with the CPU.
        return np.asarray(np.bincount(labels, values, len(self.in_use)), np.float64)

    def breathe_in(self, fit: Fit, worst: Integers) -> Integers:
        """Give these centroids a twin each, towards a point drawn by error. Return their slots."""
        slots = self.lloyd.centroids
        targets = np.empty((len(worst), slots.shape[1]))
        for target, cluster in zip(targets, worst.tolist(), strict=True):
            members = np.flatnonzero(fit.labels == cluster)
            target[:] = self.points[members[draw_rows(fit.errors[members], 1, self.random)]]
        reach = _TWIN_REACH * min(1, 2 / slots.shape[1])
        twins = slots[worst] + reach * (targets - slots[worst])
        free = np.flatnonzero(~self.in_use)[: len(worst)]
        slots[free] = unit_rows(twins, self.team)[0] if self.spherical else twins
        self.in_use[free] = True
        return free

    def breathe_out(self, fit: Fit, count: int) -> None:
        """Remove the `count` centroids whose loss costs least."""
        slots, used = self.lloyd.centroids, np.flatnonzero(self.in_use)
        near = used[neighbours(slots[used], _NEIGHBOURS, self.team)]
        choices = np.zeros((len(slots), near.shape[1]), np.int32)
        choices[used] = near
        second = self.weighted(measure(self.points, fit.labels, slots, self.team, choices))
        losses = (self.by_cluster(fit.labels, second) - fit.cluster_errors)[used]
        removed = _least_useful(used[np.argsort(losses, kind="stable")], choices[:, 0], count)
        slots[removed] = self.remote
        self.in_use[removed] = False


def _largest(errors: Doubles, count: int) -> Integers:
    """Up to `count` slots, by falling error; none whose error is zero."""
    order = np.argsort(-errors, kind="stable")[:count]
    return order[errors[order] > 0]


def _least_useful(ranked: Integers, nearest: Labels, count: int) -> list[int]:
    """The first `count`, passing over each one's nearest neighbour, which takes over its points."""
    removed: list[int] = []
    protected: set[int] = set()
    for slot in ranked.tolist():
        if len(removed) == count:
            break
        if slot not in protected:
            removed.append(slot)
            protected.add(int(nearest[slot]))
    return removed
