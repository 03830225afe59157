"""Lloyd's algorithm: the one loop of assign and update, over any source."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from operator import add
from typing import Any

import numpy as np

from ._engine import Sums, Team, exact_total, measure, update
from ._input import as_matrix, check_not_vanishing, check_widths
from ._sources import Block, Source, checked_extent, checked_unit_rows
from ._summary import Summary, exact_fraction, summarise
from ._types import Doubles, Labels


class Lloyd:
    """Centroids, with the labels, bounds and sums that go with them.

    Between rounds the caller may move `centroids` at will, in place: bounds and sums live on.
    """

    def __init__(self, source: Source, summary: Summary, centroids: Doubles, rounds: int) -> None:
        self.source = source
        self.centroids = centroids
        self.run = source.start(rounds)
        self.sums = Sums(summary.grid(), len(centroids), source.width)
        self.converged = False

    def rounds(self, limit: int) -> Iterator[int]:
        """Run up to `limit` rounds, yielding each one's number. Stops at a fixed point."""
        assign, sums, centroids = self.run.assign, self.sums, self.centroids
        spherical, team = self.source.spherical, self.source.team
        self.converged = False
        for number in range(1, limit + 1):
            assign(centroids, sums)
            self.converged = not update(sums, centroids, spherical, team, number == 1)
            yield number
            if self.converged:
                return

    def relabel(self) -> None:
        """Make the labels and sizes those of the current centroids."""
        self.run.assign(self.centroids, self.sums)

    def is_fixed(self) -> bool:
        """Whether the current labels leave the centroids where they are. Moves them if not."""
        return not update(self.sums, self.centroids, self.source.spherical, self.source.team, True)

    def means(self) -> Doubles:
        """The plain means of the current labels' clusters."""
        means = self.centroids.copy()
        update(self.sums, means, False, self.source.team, True)
        return means

    def inertia(self, centres: Doubles | None = None) -> Fraction:
        """The exact inertia of the current labels, about the centroids or other centres."""
        centres = self.centroids.copy() if centres is None else centres
        return exact_fraction(self.run.fold(partial(block_inertia, centres), add))


def one_cluster(source: Source, summary: Summary) -> Lloyd:
    """All points in one cluster, whose centroid is their plain mean."""
    whole = Lloyd(source, summary, np.zeros((1, source.width)), 1)
    whole.relabel()
    whole.centroids = whole.means()
    return whole


def checked_start(source: Source, centroids: Any, name: str) -> tuple[Summary, Doubles]:
    """Check the points and the user's centroids together. The centroids returned are a copy."""
    matrix = as_matrix(centroids, name)
    check_widths(source.width, matrix.shape[1], name)
    if source.spherical:
        matrix = checked_unit_rows(matrix, name, 0, source.team)
    largest, _ = checked_extent(matrix, name, 0, source.team)
    summary = summarise(source)
    check_not_vanishing(max(largest, summary.largest))
    return summary, matrix.astype(np.float64)


def block_inertia(centroids: Doubles, block: Block, labels: Labels, team: Team) -> int:
    return exact_total(measure(block.points, labels, centroids, team), block.weights)
