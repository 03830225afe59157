"""The search for good centroids, from the sample to the last breath."""

from itertools import count
from random import Random

import numpy as np

from .._input import check_not_vanishing
from .._progress import Progress
from .._sources import Source
from .._summary import Summary
from .._types import Doubles
from .breathing import Breathing, first_depth
from .finishing import refuse_too_few
from .rows import Scales
from .sample import draw_sample
from .seeding import count_distinct, seed_centroids


class Search:
    """Holds a sample that is large enough for up to `most` clusters."""

    def __init__(
        self, source: Source, summary: Summary, most: int, seed: int, progress: Progress
    ) -> None:
        check_not_vanishing(summary.largest)
        self.source, self.progress = source, progress
        # Python promises that random() gives the same numbers in every version.
        self.random = Random(seed)
        passes = count()
        self.sample = draw_sample(
            source,
            summary,
            Scales.of(summary, seed),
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
