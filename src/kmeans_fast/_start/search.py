"""The search for good centroids, from the sample to the last breath."""

from dataclasses import dataclass
from itertools import count
from random import Random

import numpy as np

from .._input import check_not_vanishing, refuse_too_few
from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles
from .breathing import Breathing, first_depth
from .line import Line
from .rows import Scales
from .sample import draw_sample
from .seeding import count_distinct, seed_centroids


class Search:
    """Holds a sample that is large enough for up to `most` clusters."""

    def __init__(self, source: Source, most: int, seed: int, progress: Progress) -> None:
        check_not_vanishing(source.summary.largest)
        self.source, self.progress = source, progress
        # Python promises that random() gives the same numbers in every version.
        self.random = Random(seed)
        passes = count()
        self.sample = draw_sample(
            source,
            Scales.of(source.summary, seed),
            most,
            self.random,
            lambda: progress.step("sampling", next(passes), None),
        )

    def distinct(self, limit: int) -> int:
        """The number of distinct rows, up to `limit`, which is at most one above `most`."""
        if not self.sample.complete:
            return limit
        return count_distinct(self.sample.points, limit, self.source.team)

    def best(self, clusters: int) -> Doubles:
        if (distinct := self.distinct(clusters)) < clusters:
            refuse_too_few(distinct, clusters)
        points, weights, _ = self.sample
        self.progress.step("seeding", 0, None)
        seeds = seed_centroids(points, weights, clusters, self.random, self.source.team)
        if clusters == 1:
            return seeds
        return self._breathe(seeds, clusters, first_depth(clusters), thorough=True)

    def grown(self, centroids: Doubles, clusters: int) -> Doubles:
        """Good centroids from fewer good ones. Those need only shallow breaths."""
        depth = min(first_depth(clusters), clusters - len(centroids) + 1)
        return self._breathe(centroids, clusters, depth, thorough=False)

    def _breathe(self, start: Doubles, clusters: int, depth: int, thorough: bool) -> Doubles:
        team, spherical = self.source.team, self.source.spherical
        breathing = Breathing(self.sample, start, clusters + depth, spherical, self.random, team)
        with np.errstate(under="ignore"):  # Whatever the user has set: a share of 0 is meant.
            return breathing.search(
                clusters, thorough, lambda done: self.progress.step("searching", done, None)
            )


@dataclass(frozen=True)
class Searched:
    """The start from a count."""

    clusters: int
    seed: int

    def __call__(self, source: Source, progress: Progress) -> Doubles:
        if source.width == 1 and not source.spherical:
            return Line(self.clusters, exhaustive=False)(source, progress)
        return Search(source, self.clusters, self.seed, progress).best(self.clusters)


class Growing:
    """Starts for rising counts from one search, each grown from the one before."""

    def __init__(self, search: Search) -> None:
        self.search, self.clusters = search, 0
        self.latest: Doubles | None = None

    def to(self, clusters: int) -> "Growing":
        self.clusters = clusters
        return self

    def __call__(self, source: Source, progress: Progress) -> Doubles:
        search, latest, clusters = self.search, self.latest, self.clusters
        search.progress = progress
        self.latest = search.best(clusters) if latest is None else search.grown(latest, clusters)
        return self.latest.copy()
