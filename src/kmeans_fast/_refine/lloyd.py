"""Lloyd's algorithm: the one loop of assign and update, over any source."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from operator import add

import numpy as np

from .._engine import ThreadPool, exact_total, update
from .._sources import Block, Source
from .._sources.summary import exact_fraction
from .._types import Doubles, Integers, Labels
from .sorting import permute


class Lloyd:
    """Centroids, with the labels, bounds and sums that go with them.

    Between calls the caller may move `centroids` at will, in place: bounds and sums live on.
    """

    def __init__(self, source: Source, centroids: Doubles, reused: bool = True) -> None:
        self.source = source
        self.centroids = centroids
        self.run = source.start(reused)
        self.sums = source.new_sums(len(centroids))
        self.converged = False
        self.moved: list[float] = []  # in each round of the last run to the end

    def rounds(self, limit: int) -> Iterator[int]:
        """Run up to `limit` rounds, yielding each one's number. Stops at a fixed point.

        The caller does not move the centroids until it is done with them all.
        """
        run, sums, centroids = self.run, self.sums, self.centroids
        spherical, pool = self.source.spherical, self.source.pool
        self.converged = False
        for number in range(1, limit + 1):
            (run.assign if number == 1 else run.assign_updated)(centroids, sums)
            self.converged = not update(sums, centroids, spherical, pool, number == 1)
            yield number
            if self.converged:
                return

    def run_unwatched(self, limit: int) -> None:
        """As `rounds`, for a new run of which only the centroids are wanted."""
        if not self.run.run_rounds(self.centroids, self.sums, self.source.spherical, limit):
            deque(self.rounds(limit), maxlen=0)

    def relabel(self) -> None:
        """Make the labels and sizes those of the current centroids."""
        self.run.assign(self.centroids, self.sums)

    def reorder(self, order: Integers) -> bool:
        """Put the centroids in this order, with their labels. Return whether any point may have
        changed cluster, as one that is tied can.
        """
        is_renumbered = self.run.renumber(order)
        permute(self.centroids, order)
        if is_renumbered:
            self.sums.renumber(order)
        else:
            self.relabel()
        return not is_renumbered

    def is_fixed(self, is_trial: bool = False) -> bool:
        """Whether the current labels leave the centroids where they are. A trial moves none."""
        source = self.source
        return not update(self.sums, self.centroids, source.spherical, source.pool, True, is_trial)

    def means(self) -> Doubles:
        """The plain means of the current labels' clusters."""
        means = self.centroids.copy()
        update(self.sums, means, False, self.source.pool, True)
        return means

    def snapshot(self) -> Doubles:
        return self.source.snapshot(self.centroids)

    def inertia(self, centres: Doubles | None = None) -> Fraction:
        """The exact inertia of the current labels, about the centroids or other centres."""
        centres = self.snapshot() if centres is None else centres
        return exact_fraction(self.run.fold(partial(block_inertia, centres), add))

    def inertia_and_reach(self) -> tuple[Fraction, float]:
        """Also the largest squared distance from a row with weight to its centroid."""
        total, reach = self.run.fold(partial(_inertia_and_reach, self.snapshot()), _add_and_max)
        return exact_fraction(total), reach


def one_cluster(source: Source) -> Lloyd:
    """All points in one cluster, whose centroid is their plain mean."""
    whole = Lloyd(source, np.zeros((1, source.width)), reused=False)
    whole.relabel()
    whole.centroids = whole.means()
    return whole


def block_inertia(centroids: Doubles, block: Block, labels: Labels, pool: ThreadPool) -> int:
    return exact_total(block.points.measure(labels, centroids, pool), block.weights)


def _inertia_and_reach(
    centroids: Doubles, block: Block, labels: Labels, pool: ThreadPool
) -> tuple[int, float]:
    distances = block.points.measure(labels, centroids, pool)
    present = distances if block.weights is None else distances[block.weights > 0]
    return exact_total(distances, block.weights), float(present.max(initial=0))


def _add_and_max(one: tuple[int, float], other: tuple[int, float]) -> tuple[int, float]:
    return one[0] + other[0], max(one[1], other[1])
